--- Who is connected: admitting a peer that finished its handshake, and seeing it out.
local access = require "moonwire.node.server.access"
local accounts = require "moonwire.node.server.accounts"
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.control"
local errors = require "moonwire.node.errors"
local names = require "moonwire.shared.names"
local outbox = require "moonwire.node.outbox"
local plain = require "moonwire.sys.plain"
local roster = require "moonwire.sys.roster"
local running = require "moonwire.node.mods.running"
local text = require "moonwire.shared.text"

local MAX_LOGGED_REFUSALS, MAX_NUMBERED_NAMES = 200, 20

--- The core's reasons to end a connection that count as refusals.
local MISCONDUCT = {}
for reason in ("protocol handshake unsealed malformed flood slow memory"):gmatch "%S+" do
  MISCONDUCT[reason] = true
end

---@class mw.Session one connection; a rejoin starts a new one
---@field peer integer
---@field account mw.Account
---@field address string
---@field scripts boolean false for a client that runs none
---@field moves boolean its client can change servers
---@field pass any that it joined with
---@field copies table<string, mw.Copy> by mod
---@field ready boolean the client was told so
---@field asks integer how often it was asked for a hello, since the mods last changed
---@field logged table<string, true> refusals
---@field logged_count integer
---@field resync_at number? when it may next be sent the whole state again
---@field runs table<string, true> the mods that other clients can reach on it
---@field run_count integer
---@field may_pass (fun(): boolean)?
---@field may_type (fun(): boolean)?

local sessions = {
  by_peer = {}, ---@type table<integer, mw.Session>
  count = 0,
  counters = { joins = 0, leaves = 0 },
  refusals = {}, ---@type table<string, integer> by reason
}

local refusal_kinds = 0

---@param reason string
local function count_refusal(reason)
  if not sessions.refusals[reason] then
    refusal_kinds = refusal_kinds + 1
    if refusal_kinds > MAX_LOGGED_REFUSALS then reason = "other" end
  end
  sessions.refusals[reason] = (sessions.refusals[reason] or 0) + 1
end

--- Counts a refusal, and logs it once for each connection, subject and reason.
---@param peer integer
---@param what string
---@param reason string
---@return boolean? first
function sessions.refused(peer, what, reason)
  count_refusal(reason)
  local session, key = sessions.by_peer[peer], what .. " " .. reason
  local mod, message = what:match "^(.*)%.(.*)$"
  if session and running.traced[mod] then
    outbox.trace(mod, ("server drop %s for %s: %s"):format(message, session.account.name, reason))
  end
  if not session or session.logged[key] or session.logged_count == MAX_LOGGED_REFUSALS then return end
  session.logged[key], session.logged_count = true, session.logged_count + 1
  outbox.log("info", nil, ("refused %s for %s: %s"):format(what, session.account.name, reason))
  return true
end

--- An input is not answered, so its sender hears of each kind of refusal only once.
---@param peer integer
---@param name string
---@param reason string
---@param why string
function sessions.refused_input(peer, name, reason, why)
  if sessions.refused(peer, name, reason) then control.send(peer, "denied", name, reason, why) end
end

--- In the order in which they connected.
---@return mw.Session[]
function sessions.all()
  local all = text.sorted_keys(sessions.by_peer) --[[@as any[] ]]
  for index, peer in ipairs(all) do
    all[index] = sessions.by_peer[peer]
  end
  return all
end

---@param session mw.Session
---@param message string
---@param style string?
function sessions.tell(session, message, style) control.send(session.peer, "tell", message, style) end

--- Ends a session, once: `leave` fires now, and the connection closes at the end of this update.
---@param session mw.Session
---@param reason string
---@param message string? for the player
function sessions.drop(session, reason, message)
  if sessions.by_peer[session.peer] ~= session then return end
  sessions.by_peer[session.peer], session.account.session = nil, nil
  sessions.count, sessions.counters.leaves = sessions.count - 1, sessions.counters.leaves + 1
  connection.close(session.peer, reason, message or "")
  connection.dismiss(session.peer, reason)
  local detail = message and message ~= "" and ": " .. message or ""
  outbox.log("info", nil, ("%s left (%s%s)"):format(session.account.name, reason, detail))
  running.fire("leave", roster.player(session.account.id), reason)
end

--- The connection is gone, or going.
---@param peer integer
---@param reason string
---@param message string
function sessions.closed(peer, reason, message)
  local session = sessions.by_peer[peer]
  if MISCONDUCT[reason] then count_refusal(reason) end
  if session then sessions.drop(session, reason, message) end
end

--- With `any_name`, a name that is taken gains a number.
---@param key string
---@param wishes table
---@return string? problem
local function settle_name(key, wishes)
  local wished = wishes.name
  local problem = names.problem(wished)
  if problem then return problem end
  local rival, is_online = accounts.rival(key, wished)
  for attempt = 2, wishes.any_name and MAX_NUMBERED_NAMES or 0 do
    if not rival then break end
    wishes.name = names.numbered(wished, attempt < 10 and attempt or math.random(10, 999999))
    problem = names.problem(wishes.name)
    if problem then return problem end
    rival, is_online = accounts.rival(key, wishes.name)
  end
  if not rival then return nil end
  local taken = is_online and 'Somebody here is already called "%s"' or 'The name "%s" belongs to another player'
  local like = rival.name ~= wishes.name and ", which looks too much like yours" or ""
  return taken:format(rival.name) .. like .. ". Choose another name with --name."
end

---@param key string
---@param address string
---@param wishes table
---@return string? reason
---@return string? message
local function find_objection(key, address, wishes)
  local reason, message = access.objection(key, address, wishes)
  if reason then return reason, message end
  message = settle_name(key, wishes)
  if message then return "name", message end
  local known = accounts.by_key[key]
  if sessions.count >= access.max_players() and not (known and known.session) and key ~= accounts.host_key then
    return "full", ("The server is full (%d of %d players)."):format(sessions.count, access.max_players())
  end
end

--- Makes a session for a new peer, or turns it away.
---@param peer integer
---@param greeting string
---@return mw.Session?
function sessions.admit(peer, greeting)
  local public_key, address, _, _, route = connection.facts(peer)
  local key = text.hex(public_key)
  local decoded, wishes = errors.catch(plain.decode, greeting)
  wishes = decoded and type(wishes) == "table" and wishes or {}

  local reason, message = find_objection(key, address, wishes)
  if not reason then
    local known = accounts.by_key[key]
    if known and known.session then sessions.drop(known.session, "replaced") end
    reason = connection.admit(peer, accounts.open(key, wishes.name, not wishes.any_name).id, wishes.name)
    message = reason == "full" and "The server has no room for another account." or "The server is out of memory."
  end
  if reason then
    count_refusal(reason)
    outbox.log("info", nil, ("turned away %s: %s"):format(address, message))
    return connection.close(peer, reason, message or "")
  end

  local session = {
    peer = peer,
    account = accounts.by_key[key],
    address = address,
    scripts = wishes.scripts ~= false,
    moves = wishes.moves == true,
    pass = wishes.pass,
    copies = {},
    runs = {},
    run_count = 0,
    ready = false,
    asks = 0,
    logged = {},
    logged_count = 0,
  }
  sessions.by_peer[peer], session.account.session = session, session
  sessions.count, sessions.counters.joins = sessions.count + 1, sessions.counters.joins + 1
  outbox.log("info", nil, ("%s joined from %s%s"):format(wishes.name, address, route and " (" .. route .. ")" or ""))
  return session
end

return sessions
