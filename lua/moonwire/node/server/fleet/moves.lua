--- Moves a player to another server. The move's data is delivered exactly once: to the target's `on_arrive`, or back to
--- the source's `on_stay`.
---
--- 1. The source records the move, in the transaction of the mod that asks for it.
--- 2. It offers the move to the target, which answers with an invite for this one account.
--- 3. It records that it has told the client, which joins the target and stays connected to the source meanwhile.
--- 4. Whichever server first creates the move's key in the fleet decides the outcome: the target once the player is
---    ready there, or the source once it gives up. The target records the move before it tries.
--- 5. Each calls its mod if the data is its own, and deletes its record in the same commit. A record that survives a
---    crash is taken up again at step 4.
local control = require "moonwire.node.base.control"
local crypto = require "moonwire.crypto"
local failure = require "moonwire.node.server.fleet.failure"
local generation = require "moonwire.node.mods.generation"
local invite = require "moonwire.shared.invite"
local records = require "moonwire.node.server.fleet.records"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"

local TIMEOUT_S, POLL_EVERY_S, RETRY_S, MAX_EXPECTED = 30, 0.25, 1, 4000

--- A move's pass also lets its player reconnect, since their client gives the first server's password to no other.
--- Each pass ends at a random second, so that it differs from the pass of the player's previous move.
local PASS_S = 24 * 3600

---@class mw.Move
---@field id string
---@field mod string
---@field account string
---@field from string
---@field to string
---@field data string?
---@field told boolean? the client has been sent the invite

---@class mw.Moves
---@field access mw.Access
---@field accounts mw.Accounts
---@field bans mw.Bans
---@field jobs mw.Jobs
---@field link mw.FleetLink
---@field lobby mw.Lobby
---@field outbox mw.Outbox
---@field passes mw.Passes
---@field running mw.Running
---@field saves mw.Saves
---@field sessions mw.Sessions
---@field leaving table<string, {why: string?}> by account: the moves from here, and why the client gave up
---@field expected integer how many players have been invited here and have yet to come
local Moves = {}
Moves.__index = Moves

---@param server mw.Server
---@return mw.Moves
function Moves.new(server)
  return setmetatable({
    access = server.access,
    accounts = server.accounts,
    bans = server.bans,
    jobs = server.jobs,
    link = server.link,
    lobby = server.lobby,
    outbox = server.outbox,
    passes = server.passes,
    running = server.running,
    saves = server.saves,
    sessions = server.sessions,
    leaving = {},
    expected = 0,
  }, Moves)
end

---@param self mw.Moves
---@param move mw.Move
---@return mw.Generation?
local function mod_of(self, move)
  for _, mod in ipairs(self.running.list) do
    if mod.name == move.mod or generation.fleet_name(mod) == move.mod then return mod end
  end
end

--- Gives a move's data to its mod, and deletes the record. If the handler fails or is missing, it waits for the mod to
--- be reloaded and tries again.
---@param self mw.Moves
---@param kind "departure"|"arrival"
---@param move mw.Move
---@param handler "arrive"|"stay"
---@param detail any
local function deliver(self, kind, move, handler, detail)
  local player = roster.player(assert(self.accounts:with_key(move.account)).id)
  while true do
    local mod = mod_of(self, move)
    if mod and vms.call(mod.slot, "fleet_moved", handler, player, move.data, detail) or not move.data then break end
    local message = "the data of a move waits for a reload whose mw.fleet.on_%s takes it"
    self.outbox:log("warn", move.mod, message:format(handler))
    self.jobs:wait_for(function() return mod_of(self, move) ~= mod end, math.huge)
  end
  if move.data then self.saves:record_exchange(move.id) end
  records.put(kind, move.id, nil)
  transaction.settle() -- only now, because the handler may have asked for a save, which commits
end

--- Proposes an outcome, and returns the one that was proposed first. It waits for as long as the fleet is unreachable.
---@param self mw.Moves
---@param move mw.Move
---@param proposal "taken"|"kept"
---@return string outcome
local function decide(self, move, proposal)
  while true do
    if failure.catch(self.link.put, self.link, "moves", move.id, proposal, 0) then return proposal end
    local ok, _, outcome = failure.catch(self.link.get, self.link, "moves", move.id)
    if ok and outcome then return outcome end
    self.jobs:sleep(RETRY_S)
  end
end

-- The target

---@param self mw.Moves
---@param move mw.Move
local function arrive(self, move)
  if decide(self, move, "taken") == "taken" then return deliver(self, "arrival", move, "arrive", move.from) end
  records.put("arrival", move.id, nil)
end

---@param self mw.Moves
---@param move mw.Move
---@param address string
local function check_offer(self, move, address)
  local mod, ban = mod_of(self, move), self.bans:find(move.account, address)
  if ban then failure.raise("banned", "You are banned from %s.", self.link.name) end
  if not self.access:is_listed(move.account) then
    failure.raise("unlisted", "You are not on the allow list of %s.", self.link.name)
  end
  if self.sessions.count >= self.access:max_players() or self.expected == MAX_EXPECTED then
    failure.raise("full", "%s is full.", self.link.name)
  end
  if move.data and not (mod and vms.call(mod.slot, "fleet_takes")) then
    failure.raise("unwanted", "%s has no mw.fleet.on_arrive in %s.", self.link.name, move.mod)
  end
end

--- Answers another server's offer of a move, and starts waiting for the player.
---@param move mw.Move
---@param address string
---@return string invite
function Moves:answer_offer(move, address)
  assert(
    control.is_text(move.id, 32) and control.is_text(move.account, 64) and control.is_text(move.data or "", 1 << 17)
  )
  check_offer(self, move, address)
  local pass, own = self.passes:issue(os.time() + PASS_S + math.random(3600), move.account), self.lobby.target
  self.expected = self.expected + 1
  self.jobs:start(function()
    local has_come = self.jobs:wait_for(function()
      local session = self.accounts:session_of(move.account)
      return session and session.pass == pass and session.ready
    end, TIMEOUT_S)
    self.expected = self.expected - 1
    if not has_come then return end
    records.put("arrival", move.id, move)
    arrive(self, move)
  end)
  return invite.write_link { key = own.key, direct = own.direct, relay = own.relay, web = own.web, pass = pass }
end

-- The source

--- Waits until the target has taken the player, the client gives up or leaves, or the time is over.
---@param self mw.Moves
---@param move mw.Move
---@param session mw.Session
---@return boolean taken
local function await_target(self, move, session)
  local trip, taken, is_over = self.leaving[move.account], false, false
  self.jobs:start(function()
    while not taken and not is_over do
      self.jobs:sleep(POLL_EVERY_S)
      taken = select(3, failure.catch(self.link.get, self.link, "moves", move.id)) == "taken"
    end
  end)
  self.jobs:wait_for(function() return taken or trip.why or not self.sessions.by_peer[session.peer] end, TIMEOUT_S)
  is_over = true
  return taken
end

---@param self mw.Moves
---@param move mw.Move
---@param session mw.Session?
---@return string invite
local function make_offer(self, move, session)
  if not session then return failure.raise("offline", "The player has left.") end
  if not session.moves then failure.raise("unable", "This client cannot change servers by itself.") end
  return self.link:ask(move.to, "offer", move, self.sessions:current_address(session))
end

--- Settles a move at its source. If the fleet is unreachable, the player is told to stay at once, though the data must
--- wait for the outcome.
---@param self mw.Moves
---@param move mw.Move
---@param session mw.Session?
---@param taken boolean
---@param why string?
local function conclude(self, move, session, taken, why)
  local outcome = taken and "taken" or nil
  if not taken then self.jobs:start(function() outcome = decide(self, move, "kept") end) end
  self.jobs:wait_for(function() return outcome or self.link:outage() end, TIMEOUT_S)
  if session and outcome == "taken" then self.sessions:drop(session, "moved", move.to) end
  if session and outcome ~= "taken" then control.send(session.peer, "stay") end
  self.jobs:wait_for(function() return outcome end, math.huge)
  self.leaving[move.account] = nil
  if outcome ~= "taken" then
    local denial = { reason = "failed", text = why or ("%s could not be joined."):format(move.to) }
    return deliver(self, "departure", move, "stay", denial)
  end
  records.put("departure", move.id, nil)
  failure.catch(self.link.purge, self.link, "moves", move.id) -- a target that asks again would only decide the same
end

---@param self mw.Moves
---@param move mw.Move
local function depart(self, move)
  local session = self.accounts:session_of(move.account)
  if move.to == self.link.name then return deliver(self, "departure", move, "arrive", move.from) end
  if move.told then return conclude(self, move, nil, false) end
  if self.leaving[move.account] then
    return deliver(self, "departure", move, "stay", { reason = "busy", text = "Another move is under way." })
  end
  self.leaving[move.account] = {}
  local ok, result = failure.catch(make_offer, self, move, session)
  if not ok or not session then
    self.leaving[move.account] = nil
    return deliver(self, "departure", move, "stay", result)
  end
  move.told = true
  records.put("departure", move.id, move)
  control.send(session.peer, "move", result, move.to)
  conclude(self, move, session, await_target(self, move, session), (self.leaving[move.account] or {}).why)
end

--- Records a move, inside the transaction of the mod that asks for it.
---@param mod string
---@param player integer
---@param to string
---@param data string?
---@return mw.Move
function Moves:record(mod, player, to, data)
  local move = {
    id = text.hex(crypto.random():sub(1, 16)),
    mod = generation.fleet_name(self.running:newest(mod)),
    from = self.link.name,
    to = to,
    data = data,
  }
  move.account = assert(self.accounts:with_id(player)).key
  records.put("departure", move.id, move)
  if data then self.saves:record_exchange(move.id) end
  return move
end

--- Starts a move, once that transaction has committed.
---@param move mw.Move
function Moves:begin(move)
  self.jobs:start(function() depart(self, move) end)
end

--- Handles `stay`: a client could not join the target.
---@param session mw.Session
---@param why any
function Moves:give_up(session, why)
  control.require(control.is_text(why, 500), "a malformed reason")
  local trip = self.leaving[session.account.key]
  if trip then trip.why = text.clean(why) end
end

--- Takes up the recorded moves at start-up. A server that is started without its fleet leaves alone those that only the
--- fleet can decide.
---@param in_fleet boolean
function Moves:resume(in_fleet)
  for _, move in pairs(records.all "departure") do
    if in_fleet or not move.told then self:begin(move) end
  end
  for _, move in pairs(in_fleet and records.all "arrival" or {}) do
    self.jobs:start(function() arrive(self, move) end)
  end
end

return Moves
