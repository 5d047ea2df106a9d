--- Runs in the trusted VM of each node of init.lua. An entry that raises has made a finding.
local Pipe = require "moonwire.node.server.standby.pipe"
local connection = require "moonwire.sys.connection"
local db = require "moonwire.sys.db"
local edits = dofile "spec/fuzz/migration/edits.lua"
local entries = require "moonwire.node"
local network = require "moonwire.sys.network"
local plain = require "moonwire.sys.plain"
local require_clean = dofile "spec/fuzz/require_clean.lua"
local sql = require "moonwire.node.store.sql"
local takeover = require "moonwire.node.server.standby.takeover"
local text = require "moonwire.text"

local STANDBY_CHANNEL, PIECE_BYTES, MOST_PEERS = 3, 32 * 1024, 64

--- The peer that a replayed feed comes from. It has no connection, so what is sent to it is dropped.
local ABSENT_HOST = 9999

local node, feed, heard, known_standby = entries.node, {}, {}, nil

function entries.tapped(_, bytes) heard[#heard + 1] = #bytes < 2000 and bytes or nil end
network.tap(STANDBY_CHANNEL)

local push = Pipe.push
function Pipe:push(message)
  feed[#feed + 1] = message
  push(self, message)
end

function entries.feed() return feed end

entries.places = edits.places

--- These nodes have no data folder, so they may change no file at all.
local function forbid(path) error(("a finding in moonwire/files.lua:0: %s was to be changed"):format(path), 0) end
local open = io.open
-- luacheck: push ignore 122
os.remove, os.rename = forbid, forbid
function io.open(path, mode) return (mode or "r"):find "[wa+]" and forbid(path) or open(path, mode) end
-- luacheck: pop

function entries.play()
  local thing = entries.entity("Thing", "first")
  entries.request(1, "change", { thing = thing, label = "é", parts = { { next = thing } }, any = { 1.5, { true } } })
  entries.request(2, "grip", { thing = thing }, true)
  entries.request(3, "steer", { thing = thing, at = { x = 1, y = 0, z = 1 } })
  known_standby = node.role.parts.follower.standby or known_standby
end

function entries.is_ready() return node.role.parts.uplink:is_ready() end

function entries.has_stopped() return node.role.has_stopped() end

function entries.command(line)
  local answer = entries.begin_ctl(text.words(line))
  require_clean(answer.ok, answer.text)
end

function entries.require_no_fault()
  for _, notice in ipairs(node.outbox:drain() or {}) do
    if notice.fault and not notice.mod then error(notice.text, 0) end
    local said = notice.text or ""
    require_clean(false, said:match ": (bad argument.*)" or said)
  end
end

--- Returns what the node has been sent in the session, and the messages that a session with no failure lacks.
function entries.samples(entry)
  local hash, list = ("a"):rep(64), {}
  local function add(...) list[#list + 1] = plain.encode("seed", ...) end
  if entry == "greet" then
    add { inquires = true, revokes = hash }
    add { volunteers = true }
    add { name = "Ben", follows = true, epoch = "e", ballot = 4, warrant = hash, returns = 4 }
  elseif entry == "farewell" then
    list = { "\0" .. known_standby.invite, "\1" .. known_standby.invite, "\2", "\3" }
  elseif entry == "control_message" then
    add "standby"
    add("resumed", 1)
    table.move(heard.standby, 1, 1, 3, list)
  else
    add("recall", hash)
    add("ballot", hash)
    add("resigned", "why")
    add("goodbye", "why", "127.0.0.1:1")
    add("accepted", "127.0.0.1:9")
    add("offer", hash, 2, hash, hash)
    add "dismissed"
    table.move(heard, 1, #heard, #list + 1, list)
  end
  return list
end

local join = entries.join
function entries.join(given)
  local result = join(given)
  local control = entries.control
  function entries.control(peer, body)
    if plain.decode(body) == "standby" then heard.standby = heard.standby or { body } end
    return control(peer, body)
  end
  heard.control = control
  return result
end

local receivers, close = {}, connection.close

function receivers.packet(peer, bytes) entries.standby_packet(peer, bytes) end

function receivers.control_message(peer, bytes) heard.control(peer, bytes) end

--- The host's last words, which say where the game has gone.
function receivers.farewell(peer, bytes)
  local reason = ({ "migrated", "superseded", "fenced", "standing_by" })[(bytes:byte() or 0) % 4 + 1]
  close(peer, reason, bytes:sub(2))
end

local function find_peer(key)
  for peer = MOST_PEERS, 1, -1 do
    if text.hex(connection.facts(peer) or "") == key then return peer end
  end
end

--- `sender` is a key, or for a greeting the port to call.
function entries.deliver(entry, sender, bytes, may_hang_up)
  if entry == "greet" then
    network.expect_key ""
    network.set_greeting(bytes)
    network.connect("127.0.0.1", sender)
    return
  end
  local peer = find_peer(sender)
  connection.close = may_hang_up and close or type
  if peer then receivers[entry](peer, bytes) end
  connection.close = close
end

--- A host can give any row the right checksum.
local run = takeover.run
function takeover.run(...)
  for name, columns in pairs(sql.COLUMNS) do
    db.write(("UPDATE %s SET checksum = checksum(%s)"):format(name, columns))
  end
  return run(...)
end

function entries.play_feed(host_key, recorded, input, crashes)
  local standby = node.role.parts.migration.standby
  standby.peer, standby.is_open, standby.stage, standby.host_key = ABSENT_HOST, true, "locating", host_key
  standby:tick()
  for _, message in ipairs(edits.apply(recorded, input, crashes)) do
    for at = 1, #message, PIECE_BYTES do
      local piece, is_last = message:sub(at, at + PIECE_BYTES - 1), at + PIECE_BYTES > #message
      entries.standby_packet(ABSENT_HOST, plain.encode("piece", "piece", piece, false, is_last))
    end
  end
  if node.role.parts.migration.standby and standby:has_warrant() then standby:succeed() end
end
