--- What is done to the rest of a server when its part in a game changes: when it thaws, takes over, gives way or stops.
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local crypto = require "moonwire.crypto"
local invite = require "moonwire.shared.invite"
local reign = require "moonwire.node.server.standby.reign"
local takeover = require "moonwire.node.server.standby.takeover"
local text = require "moonwire.text"

local transitions = {}

--- Tells the program how the start of the game went. If that runs out of memory, the next tick calls it again.
---@param migration mw.Migration
---@return string? problem
function transitions.report_start(migration)
  local server, outcome = migration.server, migration.unreported_start
  local problem = type(outcome) == "table" and "the host sent " .. outcome.what or outcome ~= true and tostring(outcome)
  if problem then
    server.saving:abandon()
    server.outbox:push { type = "failed", text = "cannot host the game: " .. problem }
  else
    server.outbox:push { type = "hosting", address = server.address }
  end
  migration.unreported_start = false
  return problem or nil
end

--- Starts the game on a server that has been waiting, and tells the program how that went.
---@param migration mw.Migration
---@param start function
---@param ... any
---@return boolean ok
---@return string? problem
local function host_or_fail(migration, start, ...)
  local ok, problem = pcall(start, ...)
  migration.unreported_start = ok or problem
  if not ok then migration.server.joins.is_closed = true end
  return ok, transitions.report_start(migration)
end

--- Carries out a stop that was waiting for its handover, if there is one, since that handover has failed.
---@param migration mw.Migration
local function finish_stop(migration)
  if migration.stop_reason ~= nil then migration.lifecycle.stop(migration.server, migration.stop_reason or nil) end
end

--- Resumes a frozen game, or starts one that had to wait, and handles the connections that came and went meanwhile.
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
  for _, session in ipairs(server.sessions:all()) do
    server.moderation:kick_if_banned(session) -- their address may have changed
  end
  finish_stop(migration)
  for _, player in ipairs(held) do
    if connection.facts(player.peer) then migration:admit(player.peer, player.greeting) end
  end
end

--- Tells the operator that the standby has stayed silent, since they may have to decide.
---@param migration mw.Migration
function transitions.report_doubt(migration)
  local successor = assert(migration.succession.successor)
  local message = ("%s was the standby, does not answer, and may have taken the game over. "):format(successor.name)
    .. 'The game waits for it. If you are sure that it has not, "ctl standby --force off" goes on without it'
  migration.server.outbox:log("warn", nil, message, "shown")
  local notice = { type = "standby", state = "in_doubt", name = successor.name, address = successor.invite }
  migration.server.outbox:push(notice)
  finish_stop(migration)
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
    if is_clean and session.follows then control.send(session.peer, "lines_read", session.lines_read or 0) end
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
  local is_following = had_game and server.accounts.host_key -- the host's own player is told by their client
  server.outbox:log("info", nil, message, not is_following and "shown" or nil)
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
  server.accounts.host_key = standby.player_secret and text.hex(assert(crypto.agree(standby.player_secret)))
  local host = { key = assert(standby.host_key), invite = invite.write(migration.given.standby_for) }
  local function open(start) migration.lifecycle.open_game(server, start) end
  migration.standby = nil
  local ok, problem = host_or_fail(migration, takeover.run, server, copy, host, open)
  if ok then
    server.outbox:log("info", nil, "this server hosts the game now", not standby.player_secret and "shown" or nil)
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

--- Closes the connections that are no sessions, and takes back the answers of a host that is in doubt.
---@param migration mw.Migration
local function hang_up(migration)
  local state = migration.succession.state
  for peer in pairs(state == "in_doubt" and migration.server.sessions.by_peer or {}) do
    migration:fence(peer)
  end
  local lingering = state ~= "superseded" and migration.lingering or {} -- those have yet to read where the game went
  for _, peers in ipairs { migration.volunteers.by_peer, lingering } do
    for peer in pairs(peers) do
      connection.close(peer, "stopped", "")
    end
  end
  for _, player in ipairs(migration.held) do
    connection.close(player.peer, "stopped", "")
  end
end

--- Begins to stop the server. A host whose disk has failed hands nothing over, since its last writes are in doubt.
---@param migration mw.Migration
---@param why mw.Text?
---@return boolean is_deferred it hands the game over first, and then stops by itself
function transitions.before_stop(migration, why)
  local server, succession = migration.server, migration.succession
  local counts = succession.appointment and succession.appointment.stage == "counting"
  if migration.standby then migration.standby:stop() end
  if succession.state == "hosting" and counts and not server.saving.failure then
    local own = server.accounts:session_of(server.accounts.host_key)
    if own then server.sessions:drop(own, "quit") end
    succession:hand_over()
  end
  if (succession.state == "handing_over" or succession.state == "recalling") and not server.saving.failure then
    migration.stop_reason = why or false
    return true
  end
  migration.stop_reason = nil
  if succession.appointment and not counts and not server.saving.failure then
    succession:go_on_alone "this server has stopped"
  end
  if succession.inquiry then succession.inquiry:cancel() end
  hang_up(migration)
  return false
end

return transitions
