--- Watches new generations for their first seconds, and has them taken out again if their callbacks keep failing.
local accounts = require "moonwire.node.server.accounts"
local outbox = require "moonwire.node.outbox"
local sessions = require "moonwire.node.server.sessions"
local text = require "moonwire.shared.text"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"

--- As many as switch off a callback that overruns, after which it would fail no more.
local STRIKES = 3

local probation = {
  seconds = 0,
  failures = {}, ---@type table<string, string> by mod: the last error, if its last probation failed
}

--- Mods that were deployed together are judged together.
---@class mw.Trial
---@field ends number
---@field errors integer
---@field strikes integer
---@field culprits table<string|integer, true> the players, or their machines, who have had their one strike
---@field last string? error
---@field back table<string, mw.Fallback> by mod

---@class mw.Fallback
---@field snapshot mw.Snapshot? none for a mod that was added
---@field previous mw.Snapshot? what a rollback would have gone back to
---@field proven mw.Fallback? if that version was itself on probation: the way back to the last one that was not

local trials = {} ---@type table<string, mw.Trial> by mod

---@param back table<string, mw.Fallback>
function probation.begin(back)
  local trial = { ends = time.realtime() + probation.seconds, errors = 0, strikes = 0, culprits = {}, back = back }
  for name in pairs(probation.seconds > 0 and back or {}) do
    local cut_short = trials[name] and trials[name].back[name]
    if cut_short then back[name].proven = cut_short.proven or cut_short end
    probation.dismiss(name)
    trials[name] = trial
  end
end

---@param name string
function probation.dismiss(name)
  if trials[name] then trials[name].back[name] = nil end
  trials[name] = nil
end

---@param name string
---@return integer?
function probation.seconds_left(name)
  return trials[name] and math.max(1, math.ceil(trials[name].ends - time.realtime() - 1e-6))
end

--- Whatever errors a player causes, they add one strike. The host and admins are trusted with more.
---@param trial mw.Trial
---@return boolean
local function is_strike(trial)
  local account = accounts.by_id[transaction.actor()]
  if not account or accounts.is_host(account) then return true end
  local culprit = accounts.machine_of(account)
  local is_first = not trial.culprits[culprit] and not trial.culprits[account.id]
  trial.culprits[culprit], trial.culprits[account.id] = true, true
  return is_first
end

--- Two players are enough, if there is nobody else for whom it might work.
---@param trial mw.Trial
---@return boolean
local function has_failed(trial)
  return trial.errors >= STRIKES and trial.strikes >= math.min(STRIKES, math.max(2, sessions.count))
end

--- An error in an export is raised in its caller, and counts against the mod whose file it names.
function outbox.on_fault(mod, message)
  local trial = trials[message:match "^([%w_%-]+)/"] or trials[mod]
  if not trial then return end
  trial.errors, trial.last = trial.errors + 1, message
  if is_strike(trial) then trial.strikes = trial.strikes + 1 end
end

---@param revert fun(back: table<string, mw.Fallback>) may raise
function probation.tick(revert)
  for _, name in ipairs(next(trials) and text.sorted_keys(trials) or {}) do
    local trial = trials[name]
    if trial and (has_failed(trial) or time.realtime() >= trial.ends) then
      local names = table.concat(text.sorted_keys(trial.back), ", ")
      for member in pairs(trial.back) do
        trials[member] = nil
      end
      if not has_failed(trial) then
        outbox.log("info", nil, names .. " passed probation")
      else
        local why = "%s failed probation, and is being rolled back: its callbacks failed %d times, lastly with %s"
        outbox.log("error", nil, why:format(names, trial.errors, trial.last))
        local ok, problem = pcall(revert, trial.back)
        for member in pairs(trial.back) do
          probation.failures[member] = trial.last
        end
        if not ok then outbox.log("error", nil, ("%s keeps running, and failing: %s"):format(names, problem)) end
      end
    end
  end
end

return probation
