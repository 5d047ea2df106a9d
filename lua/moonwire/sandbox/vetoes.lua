--- `mw.propose` and `mw.veto`: one mod asks before it acts, and any mod on that side may refuse. A proposal is known
--- only by its name, so neither mod needs the other to be there.
local budget = require "moonwire.sys.budget"
local callback = require "moonwire.sandbox.callback"
local denials = require "moonwire.sandbox.denials"
local events = require "moonwire.sandbox.events"
local mod = require "moonwire.sandbox.mod"
local overruns = require "moonwire.sandbox.overruns"
local phrase = require "moonwire.shared.phrase"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"

local MAX_DEPTH = 8

--- The denial of a veto that could not give its answer. The default sentence for it blames the server.
---@return mw.Denial
local function failure()
  return { reason = "error", text = mod.side == "client" and phrase.built_in "veto_failed" or nil }
end

function mod.mw.veto(proposal, fn)
  mod.expect(proposal, "string", "mw.veto's name")
  mod.expect(fn, "function", "mw.veto's function")
  if not proposal:find "^[^.]+%.[^.]+$" then
    text.fail('mw.veto takes the proposing mod and its proposal, as in "town.build", not "%s"', proposal)
  end
  return events.listen(events.of_proposal(proposal), fn, "veto " .. proposal)
end

--- Picks a veto's denial from its results. `false` or a message is meant as a refusal, so it must not pass for consent.
---@param ... any
---@return mw.Denial?
local function denial_among(...)
  local denial, first, second = denials.among(...), ...
  if not denial and ((first ~= nil and first ~= true) or (first == nil and second)) then
    error("a veto returns nothing to allow, or mw.deny(reason, text) to refuse", 0)
  end
  return denial
end

---@param fn function
---@param data string the encoded arguments. Each veto decodes its own copy, so none can change what the next one sees
---@return mw.Denial?
local function run_veto(fn, data) return denial_among(fn(plain.decode(data))) end

--- Runs this mod's vetoes of a proposal, until one denies it.
---@param proposal string
---@param data string
---@return mw.Denial?
function mod.entries.veto(proposal, data)
  for _, veto in ipairs(events.listeners_of(events.of_proposal(proposal))) do
    local fn = veto.fn
    if fn then
      if overruns.is_off(fn) then return failure() end
      local ok, result = callback.try_separately(veto.label, fn, run_veto, fn, data)
      if not ok then callback.report(veto.label, result) end
      if result then return ok and denials.for_other_mod(result) or failure() end
    end
  end
end

--- Asks each mod in turn. A mod that cannot even be called, as when its memory is full, denies like one that raises.
---@param proposal string
---@param data string
---@return mw.Denial?
local function ask_all(proposal, data)
  local names, slots = mod.node "open_mods"
  for index, name in ipairs(names or {}) do
    local ok, result = pcall(vms.call, slots[index], "veto", proposal, data)
    if not ok then vms.call(0, "service", "fault", name, ('on "veto %s"'):format(proposal), result) end
    if result then return denials.from(ok and result or failure()) end
  end
  return nil
end

--- The vetoes run in one transaction, so a denial also undoes what those before it wrote.
function mod.mw.propose(name, ...)
  mod.expect(name, "string", "mw.propose's name")
  if not name:find "^[^.]+$" then
    text.fail('mw.propose takes a name without a dot, such as "build", not "%s"; it adds "%s." itself', name, mod.name)
  end
  if budget.separate_depth() >= MAX_DEPTH then text.fail("proposals nest at most %d deep", MAX_DEPTH) end
  local proposal, data = mod.name .. "." .. name, plain.encode("argument", ...)
  transaction.begin()
  local ok, result = pcall(ask_all, proposal, data)
  transaction.finish(ok and not result)
  return callback.rethrow(ok, result)
end
