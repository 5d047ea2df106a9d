--- A mod's part in the hello, which is a client's report that it has loaded the mod. The client adds the results of its
--- probes and a table of data, and the server checks them with `mw.admit`.
local callback = require "moonwire.sandbox.callback"
local denials = require "moonwire.sandbox.denials"
local mod = require "moonwire.sandbox.mod"
local overruns = require "moonwire.sandbox.overruns"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local MAX_HELLO_BYTES = 4096

local probes = {} ---@type table<string, function>
local registered = {} ---@type {data: string?, admit: function?}

function mod.client.probe(name, fn)
  mod.expect(name, "string", "a probe's name")
  mod.expect(fn, "function", "a probe's function")
  if probes[name] then text.fail('there already is a probe "%s"', name) end
  transaction.assign(probes, name, fn)
end

function mod.client.hello(data)
  local encoded = plain.encode("the hello", data)
  if #encoded > MAX_HELLO_BYTES then text.fail("a hello's data has at most %d bytes", MAX_HELLO_BYTES) end
  transaction.assign(registered, "data", encoded)
end

--- Runs the probes. One fails by raising, by returning false, or by returning nil and a reason.
---@return table<string, true|string> results
---@return string? data for the hello
function mod.entries.probe()
  local results = {}
  for _, name in ipairs(text.sorted_keys(probes)) do
    local ok, passed, why = callback.try("a probe", probes[name], probes[name])
    if not ok then why = passed end
    results[name] = ok and passed ~= false and (passed ~= nil or why == nil)
      or text.cut(tostring(why or "it returned false"), 200)
    if results[name] ~= true then
      local problem = ok and overruns.place_of(probes[name]) .. ": " .. results[name] or why
      mod.node("probe_failed", ('the probe "%s"'):format(name), problem)
    end
  end
  return results, registered.data
end

function mod.server.admit(fn)
  mod.expect(fn, "function", "mw.admit's argument")
  if registered.admit then error("this mod already has an mw.admit", 0) end
  transaction.assign(registered, "admit", fn)
end

--- `mw.admit` may refuse with a denial, with `false`, or with nil and a message. Each becomes a denial, so that what
--- the callback did is undone.
---@param ... any the results of mw.admit's function
---@return mw.Denial?
local function to_denial(...)
  local answer, why = ...
  local says_no = answer == false or (answer == nil and why)
  local is_text = type(why) == "string" or plain.type(why) == "phrase"
  return denials.among(...) or says_no and denials.new("forbidden", is_text and why or nil) or nil
end

--- Runs the mod's `mw.admit`. If it raises, the player is refused too, since the check has not passed.
---@param player table
---@param data any
---@return string? reason
---@return mw.Text? text
function mod.entries.admit(player, data)
  local admit = registered.admit
  if not admit then return nil end
  transaction.act_for(player.id)
  local ok, denial = callback.try("mw.admit", admit, function() return to_denial(admit(player, data)) end)
  if not ok then
    callback.report("mw.admit", denial)
    denial = denials.new "error"
  end
  if denial then return denial.reason, denials.word(denial) end
end
