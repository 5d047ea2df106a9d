--- What a client does with each control message from its server. docs/reference/protocol.md lists them.
---
--- A connection goes from "connecting" to "loading" at `welcome`, and on to "playing" at `ready`.
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local date = require "moonwire.shared.date"
local invite = require "moonwire.shared.invite"
local roster = require "moonwire.sys.roster"
local time = require "moonwire.sys.time"
local warrant_chain = require "moonwire.node.base.warrant_chain"

---@type table<string, fun(client: mw.Client, ...: any)>
local messages = {}

function messages.name(client, name)
  control.require(control.is_text(name, 200), "a malformed name")
  client.uplink.server_name = name
end

--- Handles the greeting of a server that this client has found after it was cut off.
---@param client mw.Client
---@param id any
local function rejoin(client, id)
  control.require(client.uplink.is_cut_off and id == client.running.me, "a misplaced welcome")
  client.follower:arrived()
end

messages.resumed = rejoin

function messages.standby(client, standby)
  control.require(client.uplink.phase ~= "connecting" and not client.uplink.is_cut_off, "a misplaced standby")
  client.follower:set_standby(standby)
end

function messages.welcome(client, id, tick_hz, offers, epoch, links)
  if client.uplink.phase == "connecting" then
    local valid = math.type(id) == "integer" and roster.player(id) and control.is_text(epoch or "", 64)
    local founder = warrant_chain.founder(links or {}, assert(client.uplink.server_key))
    control.require(
      valid and founder and math.type(tick_hz) == "integer" and tick_hz >= 1 and tick_hz <= 1000,
      "a malformed welcome"
    )
    client.uplink.phase, client.uplink.epoch, client.running.me, client.running.tick_hz = "loading", epoch, id, tick_hz
    time.set_tick(tick_hz)
    client.storage:choose_game(founder --[[@as string]])
  else
    rejoin(client, id)
  end
  client.mods:accept_offers(offers)
  if client.uplink.scripts then client.mods:fetch_and_report() end
end

function messages.mods(client, offers)
  control.require(client.uplink.phase ~= "connecting", "a list of mods before the welcome")
  client.mods:accept_offers(offers)
  if client.uplink.scripts then client.mods:fetch_and_report() end
end

messages["hello?"] = function(client) messages.mods(client, client.mods.offers) end

function messages.holding(client) client.mods:holding() end

function messages.hurry(client) client.mods:hurry() end

function messages.live(client, name, serial)
  client.mods:live(name, serial)
  if client.uplink:is_ready() then client.peers:announce(client.mods.started) end
end

function messages.pace(client, speed, paused, game_s, tick_s)
  local valid = type(speed) == "number" and speed > 0 and type(game_s) == "number" and type(tick_s) == "number"
  control.require(valid and math.abs(speed + game_s + tick_s) < math.huge, "a malformed clock")
  client.pace:set(speed, paused == true, game_s, tick_s)
end

function messages.date(client, utc_s)
  control.require(type(utc_s) == "number" and utc_s >= 0 and utc_s <= date.LAST_S + 1, "a malformed date")
  client.calendar:set(utc_s)
end

--- Starts what waited for the first `ready`.
---@param client mw.Client
local function begin_playing(client)
  client.uplink.phase = "playing"
  client.voice:ready()
  client.mods:start_own()
  client.peers:announce(client.mods.started)
  for name in pairs(client.running.traced) do
    if not client.running.by_name[name] then
      client.outbox:log("warn", nil, ("there is no mod %s here to trace"):format(name))
    end
  end
  client.watcher:check()
  client.outbox:push { type = "ready", server = client.uplink.server_name }
  client.running:fire "ready"
end

function messages.ready(client)
  local uplink = client.uplink
  control.require(not uplink.is_cut_off and (uplink.phase == "loading" or uplink.is_rejoining), "a misplaced ready")
  connection.gate(uplink.peer, 0, "open")
  local event = client.follower:finish()
  if uplink.phase == "loading" then return begin_playing(client) end
  client.voice:ready()
  client.peers:announce(client.mods.started)
  client.running:fire(assert(event))
end

function messages.resynced(client) client.running:fire "resync" end

function messages.tell(client, message, style)
  control.require(control.is_text(message, 8000) and control.is_text(style or "", 32), "a malformed line")
  client.chat:show(message, style)
end

function messages.translations(client, supplied)
  control.require(client.translator:receive(supplied), "malformed translations")
end

function messages.chat(client, on, has_mute, has_unmute)
  client.chat.server_has_say = on == true
  client.chat.server_commands = { mute = has_mute == true, unmute = has_unmute == true }
end

function messages.lines_read(client, count)
  control.require(math.type(count) == "integer", "a malformed count of lines")
  client.chat.read_count = math.min(count, client.chat.sent_count)
end

function messages.denied(client, name, reason, why)
  control.require(
    control.is_text(name, 400) and control.is_text(reason, 32) and control.is_text(why, 2048),
    "a malformed denial"
  )
  client.requests:input_denied(name, reason, why)
end

function messages.move(client, address, name)
  control.require(invite.read(address) and control.is_text(name, 32), "a malformed move")
  client.outbox:push { type = "move", address = address, name = name }
end

function messages.stay(client) client.outbox:push { type = "stay" } end

function messages.peer_messages(client, on) client.peers:set_enabled(on) end

function messages.peer_ready(client, mod, id) client.peers:add(mod, id) end

function messages.peer_gone(client, mod, id) client.peers:remove(mod, id) end

function messages.peer(client, mod, name, data, id) client.peers:receive(mod, name, data, id) end

function messages.peer_denied(client, mod, name, reason) client.peers:denied(mod, name, reason) end

return messages
