--- Runs in the trusted VM of each node that is fuzzed. An entry that raises has made a finding.
local Blobs = require "moonwire.node.mods.blobs"
local Cache = require "moonwire.node.client.cache"
local Fetcher = require "moonwire.node.client.fetch"
local chunk = require "moonwire.node.base.chunk"
local indexes = require "moonwire.node.mods.index"
local check = require "moonwire.shared.schema.check"
local entries = require "moonwire.node"
local json = require "moonwire.sys.json"
local package = require "moonwire.node.mods.package"
local db = require "moonwire.sys.db"
local network = require "moonwire.sys.network"
local plain = require "moonwire.sys.plain"
local routes = require "moonwire.sys.routes"
local seats = require "moonwire.sys.seats"
local transaction = require "moonwire.sys.transaction"
local text = require "moonwire.text"

local require_clean = dofile "spec/fuzz/require_clean.lua"

local node, traffic = entries.node, {}

function entries.tapped(channel, bytes) traffic[#traffic + 1] = string.char(channel) .. bytes end

function entries.begin_server()
  network.tap()
  entries.serve { dir = "spec/support/mods", mods = { "every" }, seed = 1, budget_ms = 2000 }
end

function entries.begin_client()
  network.tap()
  entries.join { name = "Ada", seed = 1, secret = ("a"):rep(32), budget_ms = 2000 }
end

local predictions = 0

--- A fuzzed server may have taken the mod away, and then these are refused.
function entries.predict()
  predictions = predictions + 1
  local _, thing = pcall(entries.entity, "Thing", "first")
  local walk = { thing = thing, dir = { x = 1, y = 0 }, is_jump = predictions % 3 == 0 }
  require_clean(pcall(entries.request, 5, "walk", walk))
  require_clean(pcall(entries.request, 6, "throw", { thing = thing }))
end

--- The last requests are never answered, so that an input can do that.
function entries.play()
  local thing = entries.entity("Thing", "first")
  entries.request(1, "change", { thing = thing, label = "é", parts = { { next = thing } }, any = { 1.5, { true } } })
  entries.request(2, "plain", { kind = "large", who = entries.me() })
  entries.request(3, "grip", { thing = thing }, #traffic % 2 == 0)
  entries.request(4, "steer", { thing = thing, at = { x = #traffic, y = 0, z = 1 } })
  entries.predict()
  entries.line "/give Ada 1 2.5 on small and more"
end

local relay

--- What strangers send, and what players paste. The checksum and the cookie are made right, to get past them.
function entries.out_of_band(bytes)
  local crypto, invite, from =
    require "moonwire.crypto", require "moonwire.shared.invite", { ip = "10.0.0.1", port = #bytes % 3 }
  local target = invite.read("mw1-" .. crypto.base64(bytes .. crypto.mac(("\0"):rep(32), bytes):sub(1, 2)))
  assert(
    not (target and target.key) or invite.read(invite.write(target)).pass == target.pass,
    "an invite does not lead back"
  )
  invite.read(bytes)
  entries.read_listing(bytes)
  local limits = { rooms = 2, room_bytes = 1000, total_bytes = 1000 }
  relay = relay
    or require("moonwire.program.net.relay").new(limits, ("r"):rep(32), function(sent) assert(#sent <= 1500) end, type)
  relay:receive(bytes, from)
  relay:receive(bytes:sub(1, 14) .. relay:cookie(from, 0) .. bytes:sub(31), from)
  relay:tick(relay.now + 1)
end

--- A link as a player pastes it, and the headers of a request to a gateway.
function entries.links(bytes)
  local address = require "moonwire.shared.address"
  require("moonwire.shared.invite").read(bytes)
  local url = address.parse_url(bytes)
  assert(not url or not url:find "[%c%s#?@]" and url:find "/$", "a URL is not a folder's")
  local visitors = require("moonwire.program.web.visitors").new({ "10.0.0.0/8" }, "example.org")
  local headers = { ["x-forwarded-for"] = bytes, origin = bytes, host = bytes:match "//(.*)" }
  local from = visitors:address_of { from = "10.0.0.1:9", headers = headers }
  assert(not from or address.pack_ip(from.host), "a visitor's host is no IP address")
  visitors:is_from_own_page { headers = headers }
end

function entries.require_no_fault()
  for _, notice in ipairs(node.outbox:drain() or {}) do
    if notice.fault and not notice.mod then error(notice.text, 0) end
    if notice.fault then require_clean(false, notice.text) end
  end
end

--- Tables that are keys have no order, so two encodings of one value are only sure to be as long.
function entries.values(bytes)
  local values = table.pack(pcall(plain.decode, bytes))
  if not values[1] then return require_clean(table.unpack(values)) end
  local first = plain.encode("value", table.unpack(values, 2, values.n))
  assert(#plain.encode("value", plain.decode(first)) == #first, "a value changed on its second round")
end

local JSON_NULL, JSON_OBJECT = plain.sentinel "mw.json.null", {}

--- Bad text must be given a line. Any other must be written in a way that reads back to the same, indented or not.
function entries.json(bytes)
  local value, problem = json.decode(bytes, JSON_NULL, JSON_OBJECT)
  if value == nil then return assert(problem:find "^line [1-9]%d*, column [1-9]%d*: ", problem) end
  local function encode(any, is_pretty) return json.encode(any, JSON_NULL, JSON_OBJECT, table.sort, is_pretty) end
  local again = json.decode(encode(value, #bytes % 2 == 0), JSON_NULL, JSON_OBJECT)
  assert(encode(again) == encode(value), "a value changed on its way through JSON")
end

function entries.packages(bytes)
  local blobs = Blobs.new()
  local ok, result = pcall(package.unpack, "m", bytes, blobs)
  require_clean(ok, result)
  assert(not (ok and result.is_format_1) or package.pack(result, blobs) == bytes, "a package has two spellings")
  assert(not ok or package.unpack("m", package.pack(result, blobs), blobs).hash == result.hash, "a package changed")
  require_clean(pcall(package.unpack, "m", ("<c5s4s4"):pack("MWPK\1", "mod.lua", bytes), blobs))
end

--- The bytes are tried as a chunk, and as a file that must survive compression. Then they are the index of an offer,
--- and also the answer to each request that follows from it.
function entries.downloads(bytes)
  local base = ("an earlier version "):rep(9)
  assert(#(chunk.decode(bytes, base) or "") <= chunk.MAX_BYTES, "a chunk was inflated past its limit")
  local part = bytes:sub(1, chunk.MAX_BYTES)
  assert(chunk.decode(chunk.encode(part, base, true), base) == part, "a chunk changed")

  local ok, listed = pcall(indexes.decode, "m", bytes)
  require_clean(ok, listed)
  local offer = { name = "m", hash = Blobs.of(part).hash, index_size = #part, size = 0 }
  for _, entry in pairs(ok and listed or {}) do
    offer.size = offer.size + entry.size
  end
  local uplink = { send = type, server_key = "00" }
  local client = { outbox = node.outbox, running = node.running, cache = Cache.new(node), uplink = uplink }
  local fetcher = Fetcher.new(client, true)
  fetcher:want { offer }
  fetcher:receive(chunk.encode(part, nil, true))
  for _ = 1, 4 do
    fetcher:receive(chunk.encode("return { version = '1.0.0' }", nil, true))
    fetcher:receive(bytes)
  end
  local _, problem = fetcher:result(offer)
  require_clean(not problem, problem)
end

--- What the check lets through, the core must take.
function entries.schemas(bytes)
  local ok, schema = pcall(check, "m", bytes, { every = node.running.by_name.every.schema })
  if not ok then return assert(tostring(schema):find "^m/schema%.mw:%d+:%d+: ", schema) end
  transaction.begin()
  local installed, problem = pcall(node.install.schema, node.install, { name = "m", slot = 2, schema = schema })
  transaction.finish(false)
  assert(installed or problem:find "^no room for" or problem:find "too large", problem)
end

--- A row is a byte for its id, one for its version, its key after a byte of length, and its fields.
function entries.rows(bytes)
  local ok, id, version, key, rest = pcall(string.unpack, "bbs1", bytes)
  if not ok then return end
  local saves = node.role.parts.saves
  if saves:restore_problem "fuzz" then assert(entries.ctl({ "save", "fuzz" }).ok) end
  local slot = db.read("SELECT slot FROM saves WHERE name = 'fuzz'")[1][1]
  local type = id == 1 and "every.$settings" or "every.Thing"
  local statement = "REPLACE INTO entities VALUES (?6, ?1, ?2, ?3, ?4, ?5, checksum(?1, ?2, ?3, ?4, ?5))"
  db.write(statement, id, type, version, { key }, { bytes:sub(rest) }, slot)
  local restored, problem = pcall(node.role.parts.restore.run, node.role.parts.restore, "fuzz")
  require_clean(restored, problem)
  if not restored then saves:forget "fuzz" end
end

--- `backup` would write a file, and `eval` runs whatever it is given.
function entries.commands(line)
  local ok, words = pcall(text.words, line)
  require_clean(ok, words)
  if not ok or words[1] == "backup" or words[1] == "eval" then return end
  local answer = entries.ctl(words)
  require_clean(answer.ok, answer.text)
end

function entries.listener_greeting() return plain.encode("greeting", { name = "Ben", scripts = false }) end

--- Has everyone listen, and leaves one route, from the first player to the second, by way of its packed form.
function entries.route_voice()
  for slot = 0, 255 do
    routes.lift(slot)
  end
  for peer in pairs(node.role.parts.sessions.by_peer) do
    routes.listen(peer, true, {})
  end
  routes.set(entries.player(1), "list", routes.pack_list { entries.player(2) })
  local packed = seats.pack_voice()
  routes.lift(0)
  seats.unpack_voice(packed)
end

function entries.unpack_voice(bytes)
  require_clean(pcall(seats.unpack_voice, bytes))
  local packed = seats.pack_voice()
  seats.unpack_voice(packed)
  assert(seats.pack_voice() == packed, "the routes changed on their second round")
end

function entries.write_seeds(target)
  local folder = os.getenv "MOONWIRE_CORPUS"
  for index, seed in ipairs(folder and dofile("spec/fuzz/seeds.lua")[target](traffic) or {}) do
    local file <close> = assert(io.open(("%s/seed-%d"):format(folder, index), "wb"))
    file:write(seed)
  end
end
