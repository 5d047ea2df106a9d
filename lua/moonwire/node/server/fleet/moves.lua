--- Moving a player to another server. The data ends once, in the target's `on_arrive` or the source's `on_stay`.
---
--- 1. The source notes the move, in the transaction of the mod that asks.
--- 2. It offers it to the target, which answers with an invite for this one account.
--- 3. It notes that it has told the client, who joins the target and stays connected meanwhile.
--- 4. Whoever first creates the move's key in the fleet decides: the target once the player is ready there, or the
---    source once it gives up. The target notes the move before it tries.
--- 5. Each calls its mod if the data is its own, and drops its note, in one commit. A note that outlives a crash is
---    taken up again at step 4.
local access = require "moonwire.node.server.access"
local accounts = require "moonwire.node.server.accounts"
local bans = require "moonwire.node.server.bans"
local control = require "moonwire.node.control"
local crypto = require "moonwire.crypto"
local invite = require "moonwire.shared.invite"
local jobs = require "moonwire.node.server.fleet.jobs"
local link = require "moonwire.node.server.fleet.link"
local lobby = require "moonwire.node.server.lobby"
local outbox = require "moonwire.node.outbox"
local passes = require "moonwire.node.server.passes"
local records = require "moonwire.node.server.fleet.records"
local roster = require "moonwire.sys.roster"
local running = require "moonwire.node.mods.running"
local saves = require "moonwire.node.server.saves"
local sessions = require "moonwire.node.server.sessions"
local text = require "moonwire.shared.text"
local vms = require "moonwire.sys.vms"

local PATIENCE_S, LOOK_EVERY_S, RETRY_S, MAX_EXPECTED = 30, 0.25, 1, 4000

--- A move's pass also lets its player reconnect, since their client shows the first server's password to no other.
--- Each ends at a random second, so that it tells this move from the player's last.
local PASS_S = 24 * 3600

local moves = {}

---@class mw.Move
---@field id string
---@field mod string
---@field account string
---@field from string
---@field to string
---@field data string?
---@field told boolean?

local leaving = {} ---@type table<string, {why: string?}> by account
local expected = 0

---@param move mw.Move
---@return mw.Generation?
local function mod_of(move)
  for _, mod in ipairs(running.list) do
    if mod.name == move.mod or running.fleet_name(mod) == move.mod then return mod end
  end
end

--- A handler that fails, or is missing, gets the data again once its mod has been reloaded.
---@param kind "departure"|"arrival"
---@param move mw.Move
---@param handler "arrive"|"stay"
---@param detail any
local function hand_over(kind, move, handler, detail)
  local player = roster.player(accounts.by_key[move.account].id)
  while true do
    local mod = mod_of(move)
    if mod and vms.call(mod.slot, "fleet_moved", handler, player, move.data, detail) or not move.data then break end
    outbox.log(
      "warn",
      move.mod,
      ("the data of a move waits for a reload whose mw.fleet.on_%s takes it"):format(handler)
    )
    jobs.wait_for(function() return mod_of(move) ~= mod end, math.huge)
  end
  if move.data then saves.note_exchange(move.id) end
  records.put(kind, move.id, nil)
end

--- Waits for as long as the fleet is away.
---@param move mw.Move
---@param proposal "taken"|"kept"
---@return string verdict
local function decide(move, proposal)
  while true do
    if jobs.try(link.put, "moves", move.id, proposal, 0) then return proposal end
    local ok, _, verdict = jobs.try(link.get, "moves", move.id)
    if ok and verdict then return verdict end
    jobs.sleep(RETRY_S)
  end
end

-- The target

---@param move mw.Move
local function arrive(move)
  if decide(move, "taken") == "taken" then return hand_over("arrival", move, "arrive", move.from) end
  records.put("arrival", move.id, nil)
end

---@param move mw.Move
---@param address string
local function check_offer(move, address)
  local mod, ban = mod_of(move), bans.find(move.account, address)
  if ban then jobs.fail("banned", "You are banned from %s.", link.name) end
  if not access.is_listed(move.account) then
    jobs.fail("unlisted", "You are not on the allow list of %s.", link.name)
  end
  if sessions.count >= access.max_players() or expected == MAX_EXPECTED then
    jobs.fail("full", "%s is full.", link.name)
  end
  if move.data and not (mod and vms.call(mod.slot, "fleet_takes")) then
    jobs.fail("unwanted", "%s has no mw.fleet.on_arrive in %s.", link.name, move.mod)
  end
end

---@param move mw.Move
---@param address string
---@return string invite
function link.answers.offer(move, address)
  assert(
    control.is_text(move.id, 32) and control.is_text(move.account, 64) and control.is_text(move.data or "", 1 << 17)
  )
  check_offer(move, address)
  local pass, own = passes.issue(os.time() + PASS_S + math.random(3600), move.account), lobby.target
  expected = expected + 1
  jobs.start(function()
    local has_come = jobs.wait_for(function()
      local session = (accounts.by_key[move.account] or {}).session
      return session and session.pass == pass and session.ready
    end, PATIENCE_S)
    expected = expected - 1
    if not has_come then return end
    records.put("arrival", move.id, move)
    arrive(move)
  end)
  return invite.write { key = own.key, direct = own.direct, relay = own.relay, pass = pass }
end

-- The source

--- Until the target has taken the player, or they give up or go, or the time is over.
---@param move mw.Move
---@param session mw.Session
---@return boolean taken
local function watch(move, session)
  local trip, taken, is_over = leaving[move.account], false, false
  jobs.start(function()
    while not taken and not is_over do
      jobs.sleep(LOOK_EVERY_S)
      taken = select(3, jobs.try(link.get, "moves", move.id)) == "taken"
    end
  end)
  jobs.wait_for(function() return taken or trip.why or not sessions.by_peer[session.peer] end, PATIENCE_S)
  is_over = true
  return taken
end

---@param move mw.Move
---@param session mw.Session?
---@return string invite
local function make_offer(move, session)
  if not session then return jobs.fail("offline", "The player has left.") end
  if not session.moves then jobs.fail("unable", "This client cannot change servers by itself.") end
  return link.ask(move.to, "offer", move, session.address)
end

--- While the fleet is away the player is kept here, though the data must wait for the verdict.
---@param move mw.Move
---@param session mw.Session?
---@param taken boolean
---@param why string?
local function conclude(move, session, taken, why)
  local verdict = taken and "taken" or nil
  if not taken then jobs.start(function() verdict = decide(move, "kept") end) end
  jobs.wait_for(function() return verdict or link.outage() end, PATIENCE_S)
  if session and verdict == "taken" then sessions.drop(session, "moved", move.to) end
  if session and verdict ~= "taken" then control.send(session.peer, "stay") end
  jobs.wait_for(function() return verdict end, math.huge)
  leaving[move.account] = nil
  if verdict ~= "taken" then
    return hand_over(
      "departure",
      move,
      "stay",
      { reason = "failed", text = why or ("%s could not be joined."):format(move.to) }
    )
  end
  records.put("departure", move.id, nil)
  jobs.try(link.purge, "moves", move.id) -- a target that asks again would only decide the same
end

---@param move mw.Move
local function depart(move)
  local session = accounts.by_key[move.account].session
  if move.to == link.name then return hand_over("departure", move, "arrive", move.from) end
  if move.told then return conclude(move, nil, false) end
  if leaving[move.account] then
    return hand_over("departure", move, "stay", { reason = "busy", text = "Another move is under way." })
  end
  leaving[move.account] = {}
  local ok, result = jobs.try(make_offer, move, session)
  if not ok or not session then
    leaving[move.account] = nil
    return hand_over("departure", move, "stay", result)
  end
  move.told = true
  records.put("departure", move.id, move)
  control.send(session.peer, "move", result, move.to)
  conclude(move, session, watch(move, session), (leaving[move.account] or {}).why)
end

--- In the mod's transaction.
---@param mod string
---@param player integer
---@param to string
---@param data string?
---@return mw.Move
function moves.note(mod, player, to, data)
  local move = {
    id = text.hex(crypto.random():sub(1, 16)),
    mod = running.fleet_name(running.newest(mod)),
    from = link.name,
    to = to,
    data = data,
  }
  move.account = accounts.by_id[player].key
  records.put("departure", move.id, move)
  if data then saves.note_exchange(move.id) end
  return move
end

--- Once that is final.
---@param move mw.Move
function moves.begin(_, move)
  jobs.start(function() depart(move) end)
end

--- A client could not join the target.
---@param session mw.Session
---@param why any
function moves.give_up(session, why)
  control.require(control.is_text(why, 500), "a malformed reason")
  local trip = leaving[session.account.key]
  if trip then trip.why = text.clean(why) end
end

--- At start-up. Without its fleet, a server leaves alone what only the fleet can decide.
---@param in_fleet boolean
function moves.resume(in_fleet)
  for _, move in pairs(records.all "departure") do
    if in_fleet or not move.told then moves.begin(nil, move) end
  end
  for _, move in pairs(in_fleet and records.all "arrival" or {}) do
    jobs.start(function() arrive(move) end)
  end
end

return moves
