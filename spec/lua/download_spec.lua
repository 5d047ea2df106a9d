--- Downloads as a player meets them: what they cost, how they resume, and the game that goes on meanwhile.
local inline = require "spec.support.inline"
local lfs = require "lfs"
local loss = require "spec.support.loss"

local KIB, MIB = 1024, 1024 * 1024
local MANIFEST = 'return { version = "1.0.0" }'

local function bytes_in(client) return client.node:call("traffic").bytes_in end

local function progress(client) return client.node:call("screen").progress end

--- A script of about this size that hardly compresses.
local function script(size, version)
  local comment = inline.noise(size):gsub(".", function(char) return string.char(97 + char:byte() % 26) end)
  return ('print "> version %d"\n--%s'):format(version, comment)
end

local function files_in(cache, pattern)
  local found = {}
  for name in lfs.dir(cache .. "/files-1") do
    found[#found + 1] = name:find(pattern) and cache .. "/files-1/" .. name or nil
  end
  return found
end

describe("a one-line edit", function()
  local function many_assets(count, size)
    local parts = { client = script(400, 1) }
    for number = 1, count do
      parts[("assets/tiles/%d.png"):format(number)] = inline.noise(size, number)
    end
    return parts
  end

  local function cost_of_reload(server, ada, files)
    local before = bytes_in(ada)
    server:reload("m", inline.files(files))
    assert.equal("ready", server:player("Ada"):status "m")
    return bytes_in(ada) - before
  end

  it("costs less than twice a small file, beside 8 MB in 800 assets #long", function()
    local server = inline.serve(many_assets(800, 10000))
    local ada = server:join "Ada"
    assert.is_true(bytes_in(ada) > 8e6)
    assert.is_true(cost_of_reload(server, ada, { client = script(400, 2) }) < 2 * 400)
    assert.same({ "version 1", "version 2" }, inline.said(ada))
  end)

  it("costs as little when the file is one of hundreds of assets", function()
    local server = inline.serve(many_assets(600, 600))
    local ada = server:join "Ada"
    assert.is_true(cost_of_reload(server, ada, { ["assets/tiles/7.png"] = inline.noise(600, 7) .. "\n" }) < 2 * 600)
  end)

  it("costs as little for a player who was away, even if the server has restarted", function()
    local cache, server = inline.folder(finally), inline.serve(many_assets(300, 600))
    local function cost_of_join()
      local ada = server:join("Ada", { cache = cache })
      assert.is_true(ada.ready)
      ada:leave()
      return bytes_in(ada)
    end
    cost_of_join()
    local unchanged = cost_of_join()
    server:reload("m", { ["assets/tiles/7.png"] = inline.noise(600, 7) .. "\n" })
    assert.is_true(cost_of_join() - unchanged < 2 * 600)
    server:restart("m", inline.files { client = script(400, 2) })
    assert.is_true(cost_of_join() - unchanged < 2 * 400)
  end)

  it("does not repeat the offers of other mods", function()
    local mods = { m = { client = script(400, 1) } }
    for number = 1, 10 do
      mods["other" .. number] = { schema = "entity Thing {}" }
    end
    local server = inline.serve_all(mods)
    assert.is_true(cost_of_reload(server, server:join "Ada", { client = script(400, 2) }) < 2 * 400)
  end)
end)

describe("a download", function()
  local ASSET = inline.noise(MIB)
  local MOD = { client = 'print "> running"', ["assets/big"] = ASSET }

  it("is compressed, and has equal or empty files once", function()
    local text = ("a line of a map\n"):rep(100000)
    local server = inline.serve { ["assets/map"] = text, ["assets/a"] = ASSET, ["assets/b"] = ASSET, ["assets/0"] = "" }
    local ada = server:join "Ada"
    assert.equal("ready", server:player("Ada"):status "m")
    assert.near(MIB, bytes_in(ada), 16 * KIB)
  end)

  it("is not held to one window a tick on a fast link", function()
    local server = inline.serve({ ["assets/big"] = inline.noise(4 * MIB) }, { jitter = 0 })
    local ada = server:join("Ada", { wait = false })
    server:advance(0.5)
    local before = progress(ada).received
    server:advance(0.2)
    assert.is_true(progress(ada).received - before > 6 * 70 * KIB)
  end)

  --- Leaves a cache with about half of the asset, as a client that was killed would.
  local function interrupt(server, cache)
    local ada = server:join("Ada", { cache = cache, wait = false })
    server.world:wait_for("half", function() return (progress(ada) or { received = 0 }).received > MIB / 2 end)
    server.world:remove(ada)
    ada.node:close()
    return files_in(cache, "%.part$")[1]
  end

  it("resumes in the middle of a file, after both ends have restarted", function()
    local cache, server = inline.folder(finally), inline.serve(MOD)
    local had = lfs.attributes(interrupt(server, cache), "size")
    server:restart()
    local ada = server:join("Ada", { cache = cache })
    assert.same({ "running" }, inline.said(ada))
    assert.near(MIB - had, bytes_in(ada), 2 * KIB)
    assert.same({ {}, ASSET }, { files_in(cache, "%.part$"), inline.read(files_in(cache, inline.sha256(ASSET))[1]) })
  end)

  it("starts a file again if the part that it resumed was damaged", function()
    local cache, server = inline.folder(finally), inline.serve(MOD)
    inline.write("", { [interrupt(server, cache)] = ("\0"):rep(1000) })
    assert.same({ "running" }, inline.said(server:join("Ada", { cache = cache })))
    assert.equal(ASSET, inline.read(files_in(cache, inline.sha256(ASSET))[1]))
  end)

  it("carries on with a file that a reload keeps, and drops one that it removes", function()
    for removes, most in pairs { [false] = MIB + 8 * KIB, [true] = MIB * 3 / 4 } do
      local server = inline.serve(MOD, { latency = 0.02 })
      local ada = server:join("Ada", { wait = false })
      server.world:wait_for("half", function() return (progress(ada) or { received = 0 }).received > MIB / 2 end)
      server:reload("m", inline.files { client = 'print "> new"', ["assets/big"] = not removes and ASSET })
      server:advance(0.5)
      assert.same({ { "new" }, true, true }, { inline.said(ada), ada.ready, bytes_in(ada) < most })
    end
  end)

  it("works for two clients that share a cache", function()
    local cache, server = inline.folder(finally), inline.serve(MOD)
    local ada = server:join("Ada", { cache = cache, wait = false })
    server:advance(0.4)
    local ben = server:join("Ben", { cache = cache })
    server:advance(0.5)
    assert.same({ { "running" }, { "running" } }, { inline.said(ada), inline.said(ben) })
    assert.equal(0, inline.count(ada.log, "cache") + inline.count(ben.log, "cache"))
    assert.equal(ASSET, inline.read(files_in(cache, inline.sha256(ASSET))[1]))
  end)

  it("goes on, with one warning, if the cache cannot be written", function()
    local folder = inline.folder(finally)
    inline.write(folder, { file = "" })
    local ada = inline.serve(MOD):join("Ada", { cache = folder .. "/file/cache" })
    assert.same({ { "running" }, 1 }, { inline.said(ada), inline.count(ada.log, "cannot write to the mod cache") })
  end)

  it("loses nothing if the cache fails after it has taken a whole file", function()
    local cache, source = inline.folder(finally), inline.files({ client = script(100 * KIB, 1) })["client.lua"]
    inline.write(cache, { [("files-1/%s/in the way"):format(inline.sha256(source))] = "" })
    local ada = inline.serve({ ["client.lua"] = source }):join("Ada", { cache = cache })
    assert.same({ { "version 1" }, 1 }, { inline.said(ada), inline.count(ada.log, "cannot write to the mod cache") })
  end)

  it("is not needed for a package that the first release cached", function()
    local cache, files = inline.folder(finally), inline.files(MOD)
    local package = ("<c5s4s4s4s4s4s4"):pack(
      "MWPK\1",
      "assets/big",
      ASSET,
      "client.lua",
      files["client.lua"],
      "mod.lua",
      MANIFEST
    )
    local path = ("%s/%s.mwpk"):format(cache, inline.sha256(package))
    inline.write("", { [path] = package, [("%s/%064x.mwpk"):format(cache, 1)] = "MWPK\1 damaged" })
    local server = inline.serve(MOD)
    for _ = 1, 2 do
      local ada = server:join("Ada", { cache = cache, download = false })
      assert.same({ { "running" }, 1 }, { inline.said(ada), inline.count(ada.log, "is damaged") })
      assert.is_nil(lfs.attributes(path))
    end
  end)
end)

describe("a download's window", function()
  local Window = require "moonwire.node.server.download_window"

  --- Fills a window thirty times over, and has it all acknowledged each time. Returns the room that it ends with.
  local function settle(window, round_trip_ms, ordered_in_flight)
    for _ = 1, 30 do
      window:add(window:room(0, ordered_in_flight or 0, round_trip_ms))
    end
    return window:room(0, ordered_in_flight or 0, round_trip_ms) // KIB
  end

  it("shrinks while the round trip is over 60 ms longer than it was, and then grows again", function()
    local window = Window.new()
    assert.same({ 40, 40, 4, 40 }, { settle(window, 20), settle(window, 80), settle(window, 81), settle(window, 30) })
  end)

  it("gives way to the game's own traffic, but never closes", function()
    local window = Window.new()
    assert.same({ 26, 4 }, { settle(window, 20, 30 * KIB), settle(window, 20, 100 * KIB) })
  end)
end)

describe("during a long download", function()
  local SCHEMA = "event news { n: int, text: string(7000) }\nrequest poke by anyone {}\nentity Clock { n: int }\n"
  local SERVER = [[local state = mw.keep("state", { n = 0, text = ("x"):rep(7000) })
    mw.handle("poke", function() end)
    mw.on("tick", function()
      state.n = state.n + 1
      mw.broadcast("news", { n = state.n, text = state.text })
    end)]]
  local function client(version)
    return ([[local is_loaded
      mw.on("load", function() is_loaded = true end)
      mw.handle("news", function(news) assert(is_loaded); print(">", %d, news.n) end)
      ]]):format(version)
  end

  --- Checks that a client got every piece of news in order, and returns how many each version got.
  local function count_news(ada)
    local counts, last = { 0, 0 }, nil
    for _, line in ipairs(inline.said(ada)) do
      local version, n = line:match "^(%d) (%d+)$"
      if version then
        assert.equal(last and last + 1 or tonumber(n), tonumber(n))
        counts[tonumber(version)], last = counts[tonumber(version)] + 1, tonumber(n)
      end
    end
    return counts
  end

  it("the old build gets every event that it can read until the new code is here, and the new one the rest", function()
    local _ <close> = loss.expect(0.02)
    local server = inline.serve(
      { schema = SCHEMA, server = SERVER, client = client(1) },
      { latency = 0.02, loss = 0.02 }
    )
    local ada = server:join "Ada"
    server:edit(
      "m",
      inline.files {
        schema = SCHEMA:gsub("Clock { n: int", "Clock { n: int, m: int") .. "event novelty {}",
        server = SERVER .. 'mw.on("load", function() mw.broadcast("novelty", {}) end)',
        client = client(2) .. 'mw.handle("novelty", function() print "> novelty" end)',
        ["client/data"] = inline.noise(3 * MIB),
      }
    )
    assert(server:command "reload m")
    server:advance(1)
    local before = count_news(ada)[1]
    server:advance(2)
    assert.is_true((ada:ask "poke"))
    assert.is_true(progress(ada).received > 0)
    assert.is_true(count_news(ada)[1] - before > 45)
    server.world:wait_for("the swap", function() return not progress(ada) end)
    server:advance(2)
    assert.is_true(count_news(ada)[2] > 10)
    assert.same({ 1, {} }, { inline.count(ada.log, "novelty"), select(2, server:command "status").refusals })
  end)

  it("a short one still holds the events back for the new build", function()
    local server = inline.serve({ schema = SCHEMA, server = SERVER, client = client(1) }, { latency = 0.05 })
    local ada = server:join "Ada"
    server:edit("m", inline.files { client = client(2) })
    assert(server:command "reload m")
    server:advance(0.1)
    local before = count_news(ada)[1]
    server:advance(1)
    assert.equal(before, count_news(ada)[1])
    assert.is_true(count_news(ada)[2] > 25)
  end)

  it("reshaped entities and events reach the new code while the assets come, also after another edit", function()
    local function files(fields, version)
      return {
        schema = SCHEMA:gsub("{ n: int", "{ " .. fields .. "n: int"),
        server = SERVER .. [[
          local Clock = mw.entity "Clock"
          mw.on("tick", function() (Clock:first() or Clock:spawn {}).n = state.n end)]],
        client = client(version),
      }
    end
    local cache, music = inline.folder(), inline.noise(4 * MIB)
    finally(function() inline.remove(cache) end)
    local server = inline.serve(files("", 1), { latency = 0.05 })
    local ada = server:join("Ada", { cache = cache })
    server:edit("m", { ["assets/music"] = music })
    for _, fields in ipairs { "a: int, ", "a: int, b: int, " } do
      server:edit("m", inline.files(files(fields, 2)))
      assert(server:command "reload m")
      server:advance(2.5)
      assert.is_true(progress(ada).received < progress(ada).size - MIB)
      assert.near(server:entities("m.Clock")[1].n, ada:entities("m.Clock")[1].n, 10)
      assert.near(server:entities("m.Clock")[1].n, tonumber(table.remove(inline.said(ada)):match "%d+$"), 10)
    end
    server:ctl "reload m"
    assert.is_true(inline.read(cache .. "/files-1/" .. inline.sha256(music)) == music)
    assert.is_true(count_news(ada)[2] > 100)
    assert.same({}, select(2, server:command "status").refusals)
  end)

  it("nobody is dropped or loses an event, not even a player who joins meanwhile #long", function()
    local server = inline.serve({ schema = SCHEMA, server = SERVER, client = client(1) }, { latency = 0.1 })
    local ada = server:join "Ada"
    server:edit("m", inline.files { client = client(2), ["assets/music"] = inline.noise(8 * MIB) })
    assert(server:command "reload m")
    local ben = server:join("Ben", { wait = false })
    server:advance(15)
    assert.is_truthy(progress(ada) and progress(ben) and ben.ready)
    assert.is_true(count_news(ada)[2] > 400 and count_news(ben)[2] > 400)
    assert.same({ {}, 0 }, { select(2, server:command "status").refusals, inline.count(server.log, " left ") })
  end)

  it("nobody is marked stale, though the code outlasts the asks for a hello #long", function()
    local server = inline.serve({ schema = SCHEMA, server = SERVER, client = client(1) }, { latency = 0.25 })
    local ada = server:join "Ada"
    server:edit("m", inline.files { client = client(2), ["client/data"] = inline.noise(6 * MIB) })
    assert(server:command "reload m")
    server:advance(70)
    assert.is_truthy(progress(ada))
    server:command "eval m mw.keep('state').text=''"
    server:advance(50)
    assert.is_true(count_news(ada)[2] > 0)
    assert.same({ 0, 0 }, { inline.count(server.log, "stale"), inline.count(server.log, " left ") })
  end)
end)
