--- Who hears whom in each mode, and the channels. Members are entities, so that a change is undone with its callback.
local mw = require "moonwire"

local Member = mw.entity "Member"

local FIRST_CHANNEL, MAX_NAME_BYTES = "general", 24

local routes = {}

---@param channel string
---@return Player[]
function routes.players_in(channel)
  local players = {}
  for member in Member:each { channel = channel } do
    players[#players + 1] = member.owner
  end
  return players
end

---@param channel string
local function route_channel(channel)
  if mw.settings.mode ~= "channel" or channel == "" then return end
  local players = routes.players_in(channel)
  for _, player in ipairs(players) do
    mw.voice(player, players)
  end
end

--- Sets a player's route, except that in a channel `route_channel` does.
---@param player Player
local function route_player(player)
  local mode = mw.settings.mode
  mw.voice(player, mode == "everyone" and "everyone" or mode == "distance" and { radius = mw.settings.radius } or nil)
end

function routes.route_all()
  local routed = {}
  for member in Member:each() do
    if mw.settings.mode ~= "channel" or member.channel == "" then route_player(member.owner) end
    if not routed[member.channel] then route_channel(member.channel) end
    routed[member.channel] = true
  end
end

---@param player Player
---@return string? channel
function routes.channel_of(player)
  local member = Member:get(player.id)
  return member and member.channel ~= "" and member.channel or nil
end

---@param player Player
---@param name string? nil for no channel
---@return Denial?
function routes.set_channel(player, name)
  local member = Member:get(player.id)
  if not member then return mw.deny("offline", player.name .. " is not online.") end
  if name and (#name > MAX_NAME_BYTES or not name:find "^[%w_-]+$") then
    return mw.deny("name", ("A channel's name is up to %d letters, digits, - and _."):format(MAX_NAME_BYTES))
  end
  local old, new = member.channel, (name or ""):lower()
  if new == old then return nil end
  if name and Member:count { channel = new } >= mw.settings.channel_size then
    return mw.deny("full", "That channel is full.")
  end
  member.channel = new
  route_player(player)
  route_channel(old)
  route_channel(new)
end

--- Makes a player a member, in the first channel if that has room.
---@param player Player
function routes.add(player)
  if Member:get(player.id) then return end
  mw.show(Member:spawn({ owner = player }, player.id), { player })
  if routes.set_channel(player, FIRST_CHANNEL) then route_player(player) end
end

---@param player Player
function routes.remove(player)
  local member = Member:get(player.id)
  if not member then return end
  local channel = member.channel
  member:despawn()
  route_channel(channel)
end

return routes
