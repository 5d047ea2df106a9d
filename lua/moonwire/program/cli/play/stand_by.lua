--- `join --standby`: runs a server beside the player's client, which stands by for the host that the player has joined.
local address = require "moonwire.shared.address"
local config = require "moonwire.program.cli.config"
local invite = require "moonwire.shared.invite"
local start_server = require "moonwire.program.cli.server"
local text = require "moonwire.text"
local words = require "moonwire.program.base.words"

--- A game that is played on one machine stays closed to the network when it moves.
---@param target mw.Target
---@return string
local function default_address(target)
  local host = target.direct and target.direct.host or ""
  if address.is_loopback(host) then return host:find ":" and "[::1]:0" or "127.0.0.1:0" end
  return host:find ":" and "[::]:0" or "0.0.0.0:0"
end

--- Starts the server. From then on the player's `/ctl` commands go to it.
---@param guest mw.Guest
---@return mw.ServerProcess
return function(guest)
  local given, target, session = guest.flags, guest.target, guest.session
  local key = target.key or guest.known_key and text.unhex(guest.known_key)
  local flags = {
    command = "join",
    program = given.program,
    data = given.data or guest.folder .. "/standby",
    listen = given.listen or default_address(target),
    advertise = given.advertise,
    relay = given.relay or target.relay and address.show(target.relay),
    standby_for = invite.write { key = key, direct = target.direct, relay = target.relay },
    player_secret = guest.secret,
    mods = given.mods,
    budget = given.budget,
    memory = given.memory,
  }
  local server = start_server(flags, config.resolve(flags), function(notice)
    if notice.type == "hosting" then
      session.title = words.say("title_hosting", { address = notice.address })
      session:show { type = "link", text = words.say("standby_hosting", { folder = flags.data }) }
    end
    if notice.type == "log" or notice.type == "print" then session:show(notice) end
  end)
  session.operator = server.operator
  return server
end
