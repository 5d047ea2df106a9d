--- Watches new generations for their first seconds, and has them rolled back if their callbacks keep failing.
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"

--- This must not exceed the overruns that switch a callback off, because one that is off earns no more strikes.
local STRIKES = 3

--- The probation of mods that were deployed together. They pass or fail together.
---@class mw.Trial
---@field ends number
---@field errors integer
---@field strikes integer
---@field blamed table<string|integer, true> the players and machines that have already caused a strike
---@field last string? the latest error
---@field entry mw.DeployEntry? in the history
---@field fallbacks table<string, mw.Fallback> by mod

---@class mw.Fallback what to go back to if a mod fails its probation
---@field snapshot mw.Snapshot? none for a mod that was added
---@field previous mw.Snapshot? what a rollback would have gone back to
---@field proven mw.Fallback? if `snapshot` was itself on probation: the way back to the last version that was not

---@class mw.Probation
---@field accounts mw.Accounts
---@field deploy_log mw.DeployLog
---@field outbox mw.Outbox
---@field sessions mw.Sessions
---@field seconds integer how long a probation lasts
---@field failures table<string, string> by mod: the last error, if its last probation failed
---@field trials table<string, mw.Trial> by mod
local Probation = {}
Probation.__index = Probation

---@param server mw.Server
---@return mw.Probation
function Probation.new(server)
  return setmetatable({
    accounts = server.accounts,
    deploy_log = server.deploy_log,
    outbox = server.outbox,
    sessions = server.sessions,
    seconds = 0,
    failures = {},
    trials = {},
  }, Probation)
end

---@param fallbacks table<string, mw.Fallback>
function Probation:begin(fallbacks)
  local trial = { ends = time.realtime() + self.seconds, errors = 0, strikes = 0, blamed = {}, fallbacks = fallbacks }
  for name in pairs(self.seconds > 0 and fallbacks or {}) do
    local cut_short = self.trials[name] and self.trials[name].fallbacks[name]
    if cut_short then fallbacks[name].proven = cut_short.proven or cut_short end
    self:dismiss(name)
    self.trials[name] = trial
  end
end

--- Ends a mod's probation without a result.
---@param name string
function Probation:dismiss(name)
  local trial = self.trials[name]
  if not trial then return end
  self.trials[name], trial.fallbacks[name] = nil, nil
  if not next(trial.fallbacks) then self.deploy_log:conclude(trial.entry, "cut short") end
end

---@param name string
---@return integer?
function Probation:seconds_left(name)
  return self.trials[name] and math.max(1, math.ceil(self.trials[name].ends - time.realtime() - 1e-6))
end

--- Whether the current error counts as a strike. A player causes at most one, so that nobody can force a rollback
--- alone; the host and admins are trusted with more.
---@param self mw.Probation
---@param trial mw.Trial
---@return boolean
local function is_strike(self, trial)
  local account = self.accounts:with_id(transaction.actor() or 0)
  if not account or self.accounts:is_host(account) then return true end
  local machine = self.accounts:machine_of(account.id)
  local is_first = not trial.blamed[machine] and not trial.blamed[account.id]
  trial.blamed[machine], trial.blamed[account.id] = true, true
  return is_first
end

--- Fewer players than STRIKES cannot cause that many, so on a nearly empty server two strikes are enough.
---@param self mw.Probation
---@param trial mw.Trial
---@return boolean
local function has_failed(self, trial)
  return trial.errors >= STRIKES and trial.strikes >= math.min(STRIKES, math.max(2, self.sessions.count))
end

--- Counts a script error. One in an export is raised in its caller, but counts against the mod whose file it names.
---@param mod string
---@param message string
function Probation:count_fault(mod, message)
  local trial = self.trials[message:match "^([%w_%-]+)/"] or self.trials[mod]
  if not trial then return end
  trial.errors, trial.last = trial.errors + 1, message
  if is_strike(self, trial) then trial.strikes = trial.strikes + 1 end
end

---@param self mw.Probation
---@param trial mw.Trial
---@param revert fun(fallbacks: table<string, mw.Fallback>)
local function conclude(self, trial, revert)
  local names = table.concat(text.sorted_keys(trial.fallbacks), ", ")
  for member in pairs(trial.fallbacks) do
    self.trials[member] = nil
  end
  if not has_failed(self, trial) then
    self.deploy_log:conclude(trial.entry, "passed probation")
    return self.outbox:log("info", nil, names .. " passed probation")
  end
  self.deploy_log:conclude(trial.entry, "failed probation", trial.last)
  local why = "%s failed probation, and is being rolled back: its callbacks failed %d times, lastly with %s"
  self.outbox:log("error", nil, why:format(names, trial.errors, trial.last))
  local ok, problem = pcall(revert, trial.fallbacks)
  for member in pairs(trial.fallbacks) do
    self.failures[member] = trial.last
  end
  if not ok then self.outbox:log("error", nil, ("%s keeps running, and failing: %s"):format(names, problem)) end
end

--- Concludes the probations that have failed or run their time.
---@param revert fun(fallbacks: table<string, mw.Fallback>) rolls mods back; it may raise
function Probation:tick(revert)
  if not next(self.trials) then return end
  for _, name in ipairs(text.sorted_keys(self.trials)) do
    local trial = self.trials[name]
    if trial and (has_failed(self, trial) or time.realtime() >= trial.ends) then conclude(self, trial, revert) end
  end
end

return Probation
