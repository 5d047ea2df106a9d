--- Sound inputs for each target to start from. `traffic` is what the node got in real play.
local Blobs = require "moonwire.node.mods.blobs"
local chunk = require "moonwire.node.base.chunk"
local indexes = require "moonwire.node.mods.index"
local ModFolder = require "moonwire.node.mods.folder"
local entries = require "moonwire.node"
local db = require "moonwire.sys.db"
local plain = require "moonwire.sys.plain"
local roster = require "moonwire.sys.roster"
local world = require "moonwire.sys.world"

local running = entries.node.running

local seeds = {}

local function add_control(traffic, ...)
  local body = plain.encode("seed", ...)
  local size = #body < 128 and string.char(#body) or string.char(#body & 127 | 128, #body >> 7)
  traffic[#traffic + 1] = "\0\20" .. size .. body
end

--- Two speakers' talkspurts, one in Opus's speech mode and one in its music mode, with a gap, a swap and a wrap.
function seeds.playback()
  local records = {}
  for _, step in ipairs { 0, 1, 3, 2, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16 } do
    local packet = ""
    for speaker, mode in ipairs { 0x48, 0xF8 } do
      local frame = ("<I2BB"):pack((65530 + step) % 65536, step == 16 and 1 or 0, mode) .. ("\xD5voice" .. step):rep(3)
      packet = packet .. ("BBs1"):pack(speaker, 64, frame)
    end
    records[#records + 1] = ("Bs1"):pack(20, packet)
  end
  return { table.concat(records) .. "\60\0\60\0" }
end

--- A binding request; and a text, a ping and a binary message in two parts.
function seeds.gateway()
  local attributes = (">I2s2I2s2I2s2"):pack(6, "0000000000000001:abc", 0x24, "rank", 8, ("m"):rep(20))
  return {
    (">I2I2I4c12"):pack(1, #attributes, 0x2112A442, "id") .. attributes,
    "\x81\x83\0\0\0\0rtc\x89\x80mask\x02\x81maska\x80\xFE\0\x80mask" .. ("b"):rep(128),
  }
end

function seeds.links() return { "https://[2001:db8::1]:8443/a%20b/#mw1-AAAA", "192.0.2.7:9, [::1], 10.0.0.2" } end

function seeds.handshake()
  local key = "\0\32" .. ("k"):rep(32)
  return {
    "\0" .. key .. "\0\70" .. ("s"):rep(70),
    "\1\0\96" .. ("k"):rep(96),
    "\2" .. plain.encode("seed", { name = "Zoë", password = "p", scripts = false, any_name = true }),
    "\3" .. (">I2I2BBI2"):pack(0x8FFF, 0, 0x82, 255, 1) .. ("\0"):rep(44),
    "\3" .. (">I2BBI2s2BBI2I2I2I4I4I4I4"):pack(1, 0x86, 0, 1, ("p"):rep(16), 0x88, 0, 2, 2, 0, 2, 0, 600, 0),
  }
end

function seeds.to_server(traffic)
  add_control(traffic, "resync")
  local problem = "every/client.lua:3: no 'seat'\nfrom every/client.lua:9 in sit"
  add_control(
    traffic,
    "errors",
    { { mod = "every", build = ("0"):rep(64), text = problem, callback = "a", count = 2 } }
  )
  add_control(traffic, "listen", true, { 2, 3 })
  traffic[#traffic + 1] = "\4\1\0\0opus"
  add_control(traffic, "fetch", { { running.by_name.every.snapshot.client_hash, 3 } })
  add_control(traffic, "downloading", { 1, 2, 3 })
  add_control(traffic, "downloading")
  add_control(traffic, "runs", { "other" })
  add_control(traffic, "watch", "other")
  add_control(traffic, "peer", "every", "wave", plain.encode("seed", { 1 }), { 1 })
  add_control(
    traffic,
    "hello",
    { every = { serial = 1, status = "broken", why = "w", data = "\2", probes = { p = "no" } } }
  )
  local ids = running.by_name.every.layout.messages
  local thing = string.char(entries.entity("Thing", "first").id)
  local stamp = "\100\201\1\2\200\1" -- with one spawn, whose id is late in the first reserved block
  local input = ("Bs1s1"):pack(ids.walk, stamp, thing .. "\0\100\1")
  traffic[#traffic + 1] = "\1\0\0\0\0\0\1" .. input:rep(9)
  traffic[#traffic + 1] = "\0\22\9" .. ("s1Bs1"):pack(stamp, ids.throw, thing)
  traffic[#traffic + 1] = "\0\21\4quit\0"
  return traffic
end

function seeds.to_client(traffic)
  local offer =
    { name = "every", version = "1", hash = running.by_name.every.snapshot.client_hash, size = 9, uses = "" }
  offer.index_size = 9
  offer.serial, offer.tables, offer.messages = 2, { Thing = 2 }, { change = 9 }
  add_control(traffic, "mods", { offer })
  traffic[#traffic + 1] = "\4\2\9\7\1\0\0opus\3\0\3\2\0\1"
  local thing = string.char(entries.entity("Thing", "first").id)
  local report = ("s1"):pack("\9\8\3\100" .. thing .. "\1\2\3\4\1n") -- the rules are changing, and it steers one
  traffic[#traffic + 1] = "\0\11" .. report
  traffic[#traffic + 1] = "\0\10" .. thing .. "\11" .. report
  traffic[#traffic + 1] = "\1\255\127\1\0\0\1" .. report
  add_control(traffic, "hello?")
  add_control(traffic, "resynced")
  add_control(traffic, "holding")
  add_control(traffic, "mods", { "every" })
  add_control(traffic, "peer_messages", false)
  add_control(traffic, "chat", true)
  add_control(traffic, "denied", "every.steer", "invalid", "")
  add_control(traffic, "tell", "a line", "red")
  add_control(traffic, "peer_ready", "every", 1)
  add_control(traffic, "peer", "every", "wave", plain.encode("seed", { 1 }), 1)
  add_control(traffic, "peer_gone", "every", 1)
  add_control(traffic, "peer_denied", "every", "wave", "rate")
  traffic[#traffic + 1] = "\0\2\2\2\3Ben\0\3\2\9\8\2\21\6kicked\0"
  return traffic
end

function seeds.voice()
  local radius, list = "\1\2\0" .. ("<d"):pack(9), "\2\3\1\2\1\2"
  return { "\1\0\0" .. ("o"):rep(256), "\2\0\1", "\2\9\7\1\0\0opus\3\0\3\2\0\1", "\1\1\2" .. radius .. list }
end

function seeds.values()
  local value = { 1, -2.5, "x", { [true] = world.entity(2) }, a = { b = roster.player(1) } }
  return { plain.encode("seed", value), "\7\2\4\6\8\1a" }
end

function seeds.out_of_band()
  local datagrams, key = require "moonwire.program.net.out_of_band", ("k"):rep(32)
  local listing = { name = "A", players = 1, max_players = 2, protocol = 2, mods = {} }
  listing.mods[1] = { name = "m", version = "1", hash = ("a"):rep(64), size = 9 }
  local list = { key .. plain.encode("listing", listing), key:sub(17) .. "\255abcd\0\1\3a.b\0\2passpasspass" }
  for _, kind in ipairs { "open", "call", "answer", "page" } do
    list[#list + 1] = datagrams.message(kind, "12345678", { key = key })
  end
  return {
    datagrams.query("query", "12345678", 0):sub(1, 99),
    datagrams.query("list", "12345678", 0):sub(1, 99),
    table.unpack(list),
  }
end

function seeds.packages()
  local manifest =
    'return { version = "1.2.3", side = "client", depends = { a = ">=1.0, <2" }, optional = { ["b"] = "*" } }'
  local assets = indexes.encode { ["assets/a"] = Blobs.of "a" }
  return {
    manifest,
    ("<c5s4s4s4s4"):pack("MWPK\1", "client.lua", "", "mod.lua", manifest),
    ("<c5s4s4s4s4s4s4"):pack("MWPK\2", "assets/", assets, "assets/a", "a", "mod.lua", manifest),
  }
end

function seeds.downloads()
  local manifest, text = Blobs.of "return { version = '1.0.0' }", ("an earlier version, edited "):rep(9)
  return {
    indexes.encode { ["mod.lua"] = manifest },
    indexes.encode { ["mod.lua"] = manifest, ["assets/"] = manifest, ["client.lua"] = Blobs.of "" },
    chunk.encode(text, nil, false),
    chunk.encode(text, ("an earlier version "):rep(9), true),
    chunk.UNAVAILABLE,
  }
end

function seeds.schemas()
  local list = { running.by_name.every.snapshot.files["schema.mw"] }
  local shipped = ModFolder.new "mods"
  for _, name in ipairs(shipped:list()) do
    list[#list + 1] = shipped:read(name).files["schema.mw"]
  end
  list[#list + 1] =
    'entity A version(2) { a: every.Thing?, v: vec2(0..1e3, 0.5) = { x = 1, y = 2 }, s: string(3) = "a" }'
  return list
end

function seeds.rows()
  entries.ctl { "set", "every.level", "2" }
  entries.commit()
  local list = db.read "SELECT id, version, key, fields FROM entities"
  for index, row in ipairs(list) do
    list[index] = ("bbs1"):pack(row[1], row[2], row[3]) .. row[4]
  end
  return list
end

function seeds.json()
  return {
    '\xEF\xBB\xBF{"a":[1,-2.5e3,null,true,{}],\r\n"é\\u0000\\ud83d\\ude00":"\\"[","a":null}',
    "[9223372036854775807,9223372036854775808,-9223372036854775808,-0,5e-324]",
    ('[{"\\"":'):rep(16) .. "[]" .. ("}]"):rep(16),
    ("["):rep(32) .. ("]"):rep(32),
  }
end

function seeds.commands()
  local list = { 'give Ada 1 2.5 on small "a b"', "set every.level 3", "ban 10.0.0.0/8 2h why", "complete set ev" }
  for _, command in ipairs(entries.ctl_commands()) do
    local words = { MOD = "every", PLAYER = "Ada", TYPE = "Thing" }
    list[#list + 1], list[#list + 2] = command.name, command.usage:gsub("[%[%].]", ""):gsub("%u+", words)
  end
  return list
end

return seeds
