--- Sorts the clients that run mods into a group for each room, so that `mw.peer` costs by the size of a room. Those
--- who are in no room are a group too.
local rooms = require "moonwire.sys.rooms"

---@class mw.PeerGroup
---@field room integer its id, or 0
---@field members table<integer, mw.Session> by peer
---@field watchers table<string, table<mw.Session, true>> by mod: the members that are told who else runs it

---@class mw.PeerGroups
---@field by_room table<integer, mw.PeerGroup> none is empty
---@field player_moves integer the world's count at the last `find_misplaced`
local PeerGroups = {}
PeerGroups.__index = PeerGroups

local NOBODY = {}

---@return mw.PeerGroups
function PeerGroups.new() return setmetatable({ by_room = {}, player_moves = 0 }, PeerGroups) end

--- Records that a member wants to know who else runs a mod.
---@param session mw.Session
---@param mod string
function PeerGroups:watch(session, mod)
  local watchers = session.group.watchers
  watchers[mod] = watchers[mod] or {}
  watchers[mod][session], session.watches[mod] = true, true
end

--- Puts a session in the group of its player's room.
---@param session mw.Session
function PeerGroups:add(session)
  local room = rooms.id_for_player(session.account.id)
  local group = self.by_room[room] or { room = room, members = {}, watchers = {} }
  self.by_room[room], group.members[session.peer], session.group = group, session, group
  for mod in pairs(session.watches) do
    self:watch(session, mod)
  end
end

---@param session mw.Session which need not be in a group
function PeerGroups:remove(session)
  local group = session.group
  if not group then return end
  group.members[session.peer], session.group = nil, nil
  for mod in pairs(session.watches) do
    group.watchers[mod][session] = nil
    if not next(group.watchers[mod]) then group.watchers[mod] = nil end
  end
  if not next(group.members) then self.by_room[group.room] = nil end
end

--- Lists the sessions whose players have changed rooms since the last call, in the order in which they connected.
---@return mw.Session[]
function PeerGroups:find_misplaced()
  if self.player_moves == rooms.player_moves() then return NOBODY end
  self.player_moves = rooms.player_moves()
  local misplaced, room_of = {}, rooms.id_for_player
  for room, group in pairs(self.by_room) do
    for _, session in pairs(group.members) do
      if room_of(session.account.id) ~= room then misplaced[#misplaced + 1] = session end
    end
  end
  table.sort(misplaced, function(a, b) return a.peer < b.peer end)
  return misplaced
end

return PeerGroups
