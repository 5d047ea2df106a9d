--- What a client takes from a server that sends too much, or the wrong thing.
local core = require "moonwire.core"
local inline = require "spec.support.inline"
local lfs = require "lfs"
local puppet = require "spec.support.puppet"

local KIB, MIB = 1024, 1024 * 1024
local MANIFEST = 'return { version = "1.0.0" }'
local COMPRESSED, LAST = 1, 4

--- A Zstandard frame of one run-length block, which inflates to so many zeros.
local function zeros(count) return ("<I4BI4I3B"):pack(0xFD2FB528, 0xA0, count, count << 3 | 3, 0) end

--- An index of `path, size, hash, …`.
local function index(...) return "MWIX\1" .. ("<" .. ("s2I4c64"):rep(select("#", ...) // 3)):pack(...) end

--- Connects a client to a puppet that makes these offers. Returns a function that sends chunks, and then returns all
--- that the client has said; and one that makes other offers.
local function offer(offers, cache)
  local world = inline.serve({}, { jitter = 0 }).world
  world.simnet.set_link(0, 0, 0, 0, 1) -- an earlier spec may have left a bad link
  local server, node, serial = puppet.listen(), core.node(), 0
  node:call("join", { host = "127.0.0.1", port = server.port, name = "Ada", budget_ms = 10000, cache = cache })
  table.move({ server, { node = node, log = {} } }, 1, 2, #world.members + 1, world.members)
  world:wait_for("the handshake", function() return server.opened end)
  local function encode(list)
    local bytes = "\6" .. puppet.uint(#list)
    for _, given in ipairs(list) do
      serial = serial + 1
      given.version, given.serial, given.uses, given.tables, given.messages =
        "1.0.0", serial, "", { ["$settings"] = 1 }, {}
      bytes = bytes .. puppet.plain(given)
    end
    return bytes .. "\0"
  end
  local welcome = puppet.plain "welcome" .. puppet.plain(1) .. puppet.plain(30) .. encode(offers)
  server:send(0, "\2\1\1\1A\0\20" .. puppet.blob(welcome))
  local function send(...)
    for _, chunks in ipairs { ... } do
      world:advance(0.2)
      for _, chunk in ipairs(type(chunks) == "table" and chunks or { chunks }) do
        server:send(2, chunk)
      end
    end
    world:advance(0.2)
    return table.concat(server.packets[0])
  end
  return send, function(list) server:send(0, "\20" .. puppet.blob(puppet.plain "mods" .. encode(list))) end
end

--- Offers a mod with a manifest and one more file, and sends all but that file.
local function offer_file(path, size, hash)
  local listed = index("mod.lua", #MANIFEST, inline.sha256(MANIFEST), path, size, hash)
  local send = offer { { name = "m", hash = inline.sha256(listed), index_size = #listed, size = #MANIFEST + size } }
  send(string.char(LAST) .. listed, string.char(LAST) .. MANIFEST)
  return send
end

describe("the limit on", function()
  it("A chunk of a download", function()
    for size, says in pairs { [32 * KIB] = "\5ready", [32 * KIB + 1] = "the download is malformed" } do
      for _, chunk in ipairs { string.char(COMPRESSED | LAST) .. zeros(size), string.char(LAST) .. ("\0"):rep(size) } do
        assert.matches(says, offer_file("shared/a", size, inline.sha256(("\0"):rep(size)))(chunk), 1, true)
      end
    end
  end)

  it("One server's mods, on a client", function()
    for last, refused in pairs { [1] = false, [2] = true } do
      local offers = {}
      for number, size in ipairs { 256 * MIB, 256 * MIB, 256 * MIB, 256 * MIB - 1, last } do
        offers[number] = { name = "m" .. number, hash = ("0"):rep(64), index_size = 9, size = size }
      end
      local said = offer(offers) "\12"
      assert.matches("no longer has", said)
      assert.equal(refused, said:find "the server's mods are larger than 1024 MiB" ~= nil)
    end
  end)
end)

describe("a server cannot fill a client's disk", function()
  it("by putting new mods ahead of those that it has offered, or by shrinking an offer", function()
    for _, later_size in ipairs { 256 * MIB, 1 } do
      local offers = {}
      for number = 1, 4 do
        offers[number] = { name = "m" .. number, hash = ("0"):rep(64), index_size = 9, size = 256 * MIB }
      end
      local send, offer_again = offer(offers)
      for _, given in ipairs(offers) do
        given.size = later_size
      end
      table.insert(offers, 1, { name = "extra", hash = ("1"):rep(64), index_size = 9, size = 1 })
      offer_again(offers)
      local said = send "\12"
      assert.not_matches(("1"):rep(64), said)
      assert.matches("the server's mods are larger than 1024 MiB", said)
    end
  end)

  it("with files that never make a build", function()
    local cache, offers, chunks = inline.folder(finally), {}, {}
    local oldest = ("%s/files-1/%064x"):format(cache, 1)
    inline.write("", { [oldest] = "" })
    local file <close> = assert(io.open(oldest, "wb"))
    assert(file:seek("set", 1024 * MIB - 1) and file:write "x" and file:flush()) -- sparse
    lfs.touch(oldest, 1000, 1000)
    for number = 1, 4 do
      offers[number] = { name = "m" .. number, hash = ("%064x"):format(number + 1), index_size = 4 * MIB, size = 1 }
      for part = 1, 128 do
        chunks[#chunks + 1] = string.char(COMPRESSED | (part == 128 and LAST or 0)) .. zeros(32 * KIB)
      end
    end
    offer(offers, cache)(chunks)
    assert.is_nil(lfs.attributes(oldest))
  end)
end)

it("a client tells a server nothing of another server's mod of the same name", function()
  local cache = inline.folder(finally)
  inline.serve({ client = "" }):join("Ada", { cache = cache }):leave()
  local said, hashes = offer({ { name = "m", hash = ("0"):rep(64), index_size = 9, size = 1 } }, cache)(), {}
  for hash in said:gmatch(("%x"):rep(64)) do
    hashes[#hashes + 1] = hash
  end
  assert.same({ ("0"):rep(64) }, hashes)
end)

describe("a client does not run", function()
  for what, case in pairs {
    ["a file that does not match its hash"] = { "\4abd", "does not match its hash" },
    ["a file that ends early"] = { "\4ab", "does not match its hash" },
    ["a file that goes on past its size"] = { "\1" .. zeros(4), "longer than its index says" },
    ["a chunk that is no Zstandard frame"] = { "\5abc", "is malformed" },
  } do
    it(what, function() assert.matches(case[2], offer_file("shared/a", 3, inline.sha256 "abc")(case[1])) end)
  end

  it(
    "a build with a server's script in it",
    function() assert.matches("index of m is damaged", offer_file("server.lua", 0, inline.sha256 "") "\4") end
  )

  it("more code than a mod may have, and does not ask for it", function()
    local said = offer_file("shared/a", 16 * MIB, ("1"):rep(64))()
    assert.matches("code is larger than 16 MiB", said)
    assert.not_matches(("1"):rep(64), said)
  end)
end)
