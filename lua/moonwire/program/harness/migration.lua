--- Moves a spec's game to its standby. The spec's server object then stands for the new host.
local Client = require "moonwire.program.harness.client"
local proxy = require "moonwire.program.harness.proxy"

local migration = {}

---@param server mw.test.Server
---@return string
local function state_of(server) return server.node:call("status").standby end

--- Lists the players who are running and connected.
---@param world mw.test.World
---@return mw.test.Member[]
local function live_players(world)
  local players = {}
  for _, member in ipairs(world.members) do
    local is_live = getmetatable(member) == Client and not member.closed and not member.paused
    players[#players + 1] = is_live and member or nil
  end
  return players
end

--- Accepts a server's offer, and waits until it counts.
---@param server mw.test.Server
---@param standby mw.test.Server
function migration.accept(server, standby)
  local command = "standby " .. standby.node:call("status").key
  server.world:wait_for("the standby's offer", function() return (server:command(command)) end)
  server.world:wait_for("the standby", function() return state_of(server) == "ready" end)
  server.world:wait_for("the players to hear of the standby", function()
    for _, player in ipairs(live_players(server.world)) do
      if not player.node:call("screen").standby then return false end
    end
    return true
  end)
  server.next_host = standby
end

--- Waits until the standby hosts the game and the players have followed, and gives it the server's place.
---@param server mw.test.Server
local function become_next_host(server)
  local world, standby, old = server.world, assert(server.next_host), server.node
  world:wait_for("the players to follow the game", function()
    for _, player in ipairs(live_players(world)) do
      if player.node:call("screen").standby then return false end
    end
    return state_of(standby) == "none"
  end)
  world:settle(1)
  world:remove(standby)
  table.move(standby.log, 1, #standby.log, #server.log + 1, server.log)
  server.node, server.port, server.secret = standby.node, standby.port, standby.secret
  server.next_host, server.paused = nil, nil
  for _, member in ipairs(world.members) do
    member.is_host = member == standby.offered_by or nil
  end
  proxy.move(old, server.node)
  old:close()
end

--- Moves the game on purpose, as `ctl handover` does.
---@param server mw.test.Server
function migration.hand_over(server)
  server:standby()
  assert(server:command "handover")
  become_next_host(server)
end

--- Stops the server dead, as `kill -9` would. If too few players are left to vote the standby in, it is told to take
--- over, as its operator would.
---@param server mw.test.Server
function migration.crash(server)
  local standby, world = server:standby(), server.world
  local voters = server.node:call("status").players
  server.paused = true
  for _, player in ipairs(live_players(world)) do
    if player.is_host then -- that player is in the server's own process
      player.paused, player.closed, voters = true, { reason = "timeout", text = "The host crashed." }, voters - 1
    end
  end
  if 2 * #live_players(world) <= voters then
    world:wait_for("the standby to miss its host", function() return (standby:command "takeover") end)
  end
  become_next_host(server)
end

return migration
