--- A mod's part in a player's hello: the client's probes and data, and the server's `mw.admit`.
local callback = require "moonwire.sandbox.callback"
local messages = require "moonwire.sandbox.messages"
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.shared.text"
local transaction = require "moonwire.sys.transaction"

local MAX_HELLO_BYTES = 4096

local probes = {} ---@type table<string, function>
local given = {} ---@type {data: string?, admit: function?}

function mod.client.probe(name, fn)
  mod.expect(name, "string", "a probe's name")
  mod.expect(fn, "function", "a probe's function")
  if probes[name] then text.fail('there already is a probe "%s"', name) end
  transaction.assign(probes, name, fn)
end

function mod.client.hello(data)
  local encoded = plain.encode("the hello", data)
  if #encoded > MAX_HELLO_BYTES then text.fail("a hello's data has at most %d bytes", MAX_HELLO_BYTES) end
  transaction.assign(given, "data", encoded)
end

--- A probe fails by raising, by returning false, or by returning nil and a reason.
---@return table<string, true|string> results
---@return string? data for the hello
function mod.entries.probe()
  local results = {}
  for _, name in ipairs(text.sorted_keys(probes)) do
    local ok, passed, why = callback.try("a probe", probes[name], probes[name])
    if not ok then why = passed end
    results[name] = ok and passed ~= false and (passed ~= nil or why == nil)
      or text.cut(tostring(why or "it returned false"), 200)
  end
  return results, given.data
end

function mod.server.admit(fn)
  mod.expect(fn, "function", "mw.admit's argument")
  if given.admit then error("this mod already has an mw.admit", 0) end
  transaction.assign(given, "admit", fn)
end

--- Every way to say no becomes a denial, which also undoes the callback: `false`, and nil with a message.
---@param ... any the results of mw.admit's function
---@return mw.Denial?
local function verdict_of(...)
  local verdict, why = ...
  local says_no = verdict == false or (verdict == nil and why)
  return callback.denial_in(...) or says_no and callback.deny("forbidden", type(why) == "string" and why or nil) or nil
end

--- One that raises turns the player away too: it is a check, and has not passed.
---@param player table
---@param data any
---@return string? reason
---@return string? text
function mod.entries.admit(player, data)
  local admit = given.admit
  if not admit then return nil end
  transaction.act_for(player.id)
  local ok, denial = callback.try("mw.admit", admit, function() return verdict_of(admit(player, data)) end)
  if not ok then
    callback.report("mw.admit", denial)
    denial = callback.deny "error"
  end
  if denial then return denial.reason, messages.word(denial) end
end
