--- Who hears whom in each mode, and the channels. Members are entities, so that a change is undone with its callback.
local mw = require "moonwire"

local Member = mw.entity "Member"

local FIRST_CHANNEL, MAX_NAME_BYTES, PLAYERS_PER_TASK = "general", 24, 32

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

---@param player Player
---@return string? channel
function routes.channel_of(player)
  local member = Member:get(player.id)
  return member and member.channel ~= "" and member.channel or nil
end

---@param player Player
local function route_player(player)
  local mode, channel = mw.settings.mode, routes.channel_of(player)
  if mode == "everyone" then return mw.voice(player, "room") end
  if mode == "distance" then return mw.voice(player, { radius = mw.settings.radius }) end
  mw.voice(player, channel and routes.players_in(channel))
end

--- Sets every route afresh. A crowd would not fit one callback's time budget, so each few players get a task.
function routes.route_all()
  local players = mw.players()
  for first = 1, #players, PLAYERS_PER_TASK do
    mw.task(function()
      for index = first, math.min(first + PLAYERS_PER_TASK - 1, #players) do
        route_player(players[index])
      end
    end)
  end
end

---@param player Player
---@param name string? nil for no channel
---@return Denial?
function routes.set_channel(player, name)
  local member = Member:get(player.id)
  if not member then return mw.deny("offline", player.name .. " is not online.") end
  if name and (#name > MAX_NAME_BYTES or not name:find "^[%w_-]+$") then
    return mw.deny("name", mw.t("bad_name", { count = MAX_NAME_BYTES }))
  end
  local old, new = member.channel, (name or ""):lower()
  if new == old then return nil end
  if name and Member:count { channel = new } >= mw.settings.channel_size then return mw.deny("full", mw.t "full") end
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
