--- Chooses the server for a match. A server's load is the share of its `max_players` who have a seat.
local hosts = {}

---@class lobby.Host
---@field name string
---@field players integer
---@field seated integer
---@field max_players number

---@param host lobby.Host
---@param places lobby.Place[]
---@return integer? newcomers how many would have to move there; nil if they cannot
local function count_newcomers(host, places)
  local count = 0
  for _, place in ipairs(places) do
    if place.ticket.server ~= host.name then
      if place.ticket.stays then return nil end
      count = count + place.ticket.size
    end
  end
  return (count == 0 or host.players + count <= host.max_players) and count or nil
end

--- Picks the least loaded host that can take these players, and of equals the one to which the fewest must move.
--- It adds the players to that one's load.
---@param candidates lobby.Host[]
---@param places lobby.Place[]
---@return lobby.Host?
function hosts.choose(candidates, places)
  local best, least, fewest = nil, math.huge, 0
  for _, host in ipairs(candidates) do
    local load, newcomers = host.seated / host.max_players, count_newcomers(host, places)
    if newcomers and (load < least or load == least and newcomers < fewest) then
      best, least, fewest = host, load, newcomers
    end
  end
  if not best then return nil end
  best.players = best.players + fewest
  for _, place in ipairs(places) do
    best.seated = best.seated + place.ticket.size
  end
  return best
end

return hosts
