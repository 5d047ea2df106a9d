--- What is done to the rest of a server when its part in a game changes: when it thaws, takes over, gives way or stops.
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local crypto = require "moonwire.crypto"
local reign = require "moonwire.node.server.standby.reign"
local takeover = require "moonwire.node.server.standby.takeover"
local text = require "moonwire.text"

local transitions = {}

--- Starts the game on a server that has been waiting, and tells the program how that went.
---@param migration mw.Migration
---@param start function
---@param ... any
---@return boolean ok
---@return string? problem
local function host_or_fail(migration, start, ...)
  local ok, problem = pcall(start, ...)
  if ok then
    migration.server.outbox:push { type = "hosting", address = migration.server.address }
    return true
  end
  problem = type(problem) == "table" and "the host sent " .. problem.what or tostring(problem)
  migration.server.joins.is_closed = true
  migration.server.saving:abandon()
  migration.server.outbox:push { type = "failed", text = "cannot host the game: " .. problem }
  return false, problem
end

--- The game may go on, or begin. What was put by while it was frozen happens now.
---@param migration mw.Migration
function transitions.thaw(migration)
  local server, held, departed = migration.server, migration.held, migration.departed
  migration.held, migration.departed = {}, {}
  if not server.saving.is_open then
    if not host_or_fail(migration, migration.lifecycle.open_game, server) then return end
  end
  for _, ended in ipairs(departed) do
    server.sessions:closed(table.unpack(ended))
  end
  if migration.stop_reason ~= nil then return migration.lifecycle.stop(server, migration.stop_reason or nil) end
  for _, player in ipairs(held) do
    if connection.facts(player.peer) and not migration:opened(player.peer, player.greeting) then
      server.joins:opened(player.peer, player.greeting)
    end
  end
end

--- The standby has stayed silent, so the operator may have to decide.
---@param migration mw.Migration
function transitions.report_doubt(migration)
  local successor = assert(migration.succession.successor)
  local message = ("%s was the standby, does not answer, and may have taken the game over. "):format(successor.name)
    .. 'The game waits for it. If you are sure that it has not, "ctl standby --force off" goes on without it'
  migration.server.outbox:log("warn", nil, message, "shown")
  local notice = { type = "standby", state = "in_doubt", name = successor.name, address = successor.invite }
  migration.server.outbox:push(notice)
  if migration.stop_reason ~= nil then migration.lifecycle.stop(migration.server, migration.stop_reason or nil) end
end

--- Sends everybody to the successor, and stops. The mods are closed first, since they live on at the new host
--- and must hear of no `leave` or `stop` here.
---@param migration mw.Migration
---@param successor mw.Successor
---@param is_clean boolean every request that has run is answered
function transitions.give_way(migration, successor, is_clean)
  local server, had_game = migration.server, migration.server.saving.is_open
  while server.running.list[1] do
    server.running:remove(server.running.list[#server.running.list])
  end
  for _, session in ipairs(server.sessions:all()) do
    server.sessions:drop(session, is_clean and "migrated" or "superseded", successor.invite)
  end
  for _, player in ipairs(migration.held) do
    connection.close(player.peer, "superseded", successor.invite)
  end
  for peer in pairs(migration.volunteers.by_peer) do
    migration:send_off(peer, "the game has moved", successor.invite)
  end
  if had_game and not server.joins.is_closed then
    local record = reign.read()
    record.successor.has_taken_over = true
    pcall(reign.write, record) -- if this fails, the next start asks the standby instead
  end
  local message = ("%s hosts this game now. The data here is kept as it was. To play: moonwire join %s"):format(
    successor.name,
    successor.invite
  )
  server.outbox:log("info", nil, message, "shown")
  migration.stop_reason, migration.held = nil, {}
  migration.lifecycle.stop(server)
  server.outbox:push {
    type = "superseded",
    name = successor.name,
    address = successor.invite,
    text = message,
    had_game = had_game,
  }
end

--- Turns a standby into the host, and tells the old host how that went.
---@param migration mw.Migration
---@param copy mw.GameCopy
---@param waiting integer[] the players who have come already
function transitions.take_over(migration, copy, waiting)
  local server, standby = migration.server, assert(migration.standby)
  migration.standby = nil
  server.accounts.host_key = standby.player_secret and text.hex(assert(crypto.agree(standby.player_secret)))
  local function open(start) migration.lifecycle.open_game(server, start) end
  local ok, problem = host_or_fail(migration, takeover.run, server, copy, open)
  if ok then
    local message = ("this server hosts the game now, as its reign %d"):format(reign.read().number)
    server.outbox:log("info", nil, message, not standby.player_secret and "shown" or nil)
  end
  if standby.is_open and ok then control.send_now(assert(standby.peer), "reigning", copy.applied) end
  if standby.is_open and not ok and copy.is_final then
    control.send_now(assert(standby.peer), "resigned", text.cut("it could not start the game: " .. problem, 1000))
  end
  if standby.peer then migration:linger(standby.peer) end
  if standby.peer and not standby.is_open then connection.close(standby.peer, "quit", "") end
  for _, peer in ipairs(waiting) do
    if not ok or not migration.seats:fill(peer) then connection.close(peer, "unseated", "") end
  end
end

--- Begins to stop the server.
---@param migration mw.Migration
---@param why string?
---@return boolean is_put_off it hands the game over first, and then stops by itself
function transitions.before_stop(migration, why)
  local succession = migration.succession
  local counts = succession.appointment and succession.appointment.stage == "counting"
  if migration.standby then migration.standby:resign "it has stopped" end
  if migration.standby and migration.standby.peer then connection.close(migration.standby.peer, "quit", "") end
  if succession.state == "hosting" and counts and not migration.server.saving.failure then
    local own = migration.server.accounts:session_of(migration.server.accounts.host_key)
    if own then migration.server.sessions:drop(own, "quit") end
    succession:hand_over()
  end
  if succession.state == "handing_over" or succession.state == "recalling" then
    migration.stop_reason = why or false
    return true
  end
  migration.stop_reason = nil
  if succession.appointment and not counts then succession:go_on_alone "this server has stopped" end
  if succession.inquiry then succession.inquiry:cancel() end
  for peer in pairs(succession.state == "in_doubt" and migration.server.sessions.by_peer or {}) do
    migration:fence(peer)
  end
  local lingering = succession.state ~= "superseded" and migration.lingering or {} -- those have just been told why
  for _, peers in ipairs { migration.volunteers.by_peer, lingering } do
    for peer in pairs(peers) do
      connection.close(peer, "stopped", "")
    end
  end
  for _, player in ipairs(migration.held) do
    connection.close(player.peer, "stopped", "")
  end
  return false
end

return transitions
