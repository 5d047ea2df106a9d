--- `mw.peer`: plain values between clients that run the same mod.
local arguments = require "moonwire.sandbox.arguments"
local budget = require "moonwire.sys.budget"
local callback = require "moonwire.sandbox.callback"
local denials = require "moonwire.sandbox.denials"
local events = require "moonwire.sandbox.events"
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local MAX_BYTES, MAX_NAME_BYTES, MAX_RECIPIENTS = 8 * 1024, 64, 256

local peer = {}

local handlers = {} ---@type table<string, function>

---@param name any
local function check_name(name)
  mod.expect(name, "string", "a peer message's name")
  if #name > MAX_NAME_BYTES then text.fail("a peer message's name has at most %d bytes", MAX_NAME_BYTES) end
end

function peer.send(name, value, to)
  check_name(name)
  local data, ids = plain.encode(name, value), to ~= nil and {} or nil
  if #data > MAX_BYTES then
    text.fail("%s: %d bytes is too large for a peer message; the limit is %d", name, #data, MAX_BYTES)
  end
  local recipients = type(to) == "table" and arguments.check_list(to, "mw.peer.send's recipients") or { to }
  for index, player in ipairs(recipients) do
    mod.expect(player, "player", "mw.peer.send's recipient")
    if index > MAX_RECIPIENTS then text.fail("a peer message has at most %d named recipients", MAX_RECIPIENTS) end
    ids[index] = player.id
  end
  mod.node "peer_allow"
  transaction.defer(function() mod.node("peer_send", name, data, ids) end)
end

function peer.on(name, fn)
  check_name(name)
  mod.expect(fn, "function", "the handler")
  if handlers[name] then text.fail('the peer message "%s" already has a handler', name) end
  transaction.assign(handlers, name, fn)
end

--- The listener is called for each player in the room who already runs the mod, and then for each who comes. `heard`
--- keeps a player who arrives in between from being reported twice.
function peer.on_ready(fn)
  mod.expect(fn, "function", "the listener")
  local heard, state = {}, { is_listening = true } -- `heard` is needed until the task below has run
  local remove = events.listen(events.PEER_READY, function(player)
    if heard then heard[player] = true end
    return budget.call("mw.peer.on_ready", fn, player)
  end, "peer ready")
  mod.mw.task(function()
    for _, id in ipairs(mod.node "peers") do
      local player = roster.player(id)
      if state.is_listening and not heard[player] then callback.run("mw.peer.on_ready", fn, player) end
    end
    heard = nil
  end)
  return function()
    transaction.assign(state, "is_listening", nil)
    remove()
  end
end

---@param player table
function mod.entries.peer_ready(player) events.fire(events.PEER_READY, player) end

--- Receives a peer message. Another player's client encoded it, so it may be malformed.
---@param name string
---@param data string
---@param from table
function mod.entries.peer_message(name, data, from)
  local is_valid, value = pcall(plain.decode, data)
  if not is_valid or not handlers[name] then
    return mod.node(
      "unhandled",
      ('the peer message "%s"'):format(name),
      is_valid and "it has no mw.peer.on" or "malformed"
    )
  end
  transaction.act_for(from.id)
  callback.run(('the peer message "%s"'):format(name), handlers[name], from, value)
end

---@param name string
---@param reason string
function mod.entries.peer_denied(name, reason)
  mod.node("unhandled", "a message for a peer", reason)
  events.fire("denied", name, denials.received(reason))
end

return peer
