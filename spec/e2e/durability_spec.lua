--- What survives a crash, a power cut, a full disk and a shortage of memory.
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local uv = require "luv"

local MOD = {
  schema = "entity Till saved { n: int }\nrequest add by anyone",
  server = [[local Till = mw.entity "Till"
    till = Till:get(1) or Till:spawn({}, 1)
    mw.handle("add", function() till.n = till.n + 1 end)
    mw.on("ring", function() print "rang" end)]],
  client = [[mw.task(function()
      for _ = 1, 5 do mw.ask "add" end
      print "all answered"
    end)]],
}

local is_sanitized = process.build:find "sanitize" ~= nil

describe("a server", function()
  local scene

  before_each(function()
    scene = process.scene()
    scene:write_mod("m", MOD)
  end)
  after_each(function() scene:close() end)

  local function eval(code) return table.unpack(scene:ctl("eval", "m", code).values) end
  local function refusal() return scene:run("serve", "--listen", ":0").err end

  it("syncs once for each answer that waits, and never writes on the thread that plays #long", function()
    local server = scene:serve()
    local tracer = scene:spawn("strace", { "-fy", "-s0", "-e", "trace=pwrite64,fsync,fdatasync", "-p", server.pid })
    tracer:expect "attached"
    scene:join("Ada"):expect "all answered"
    scene:ctl("save", "named")
    scene:ctl("backup", "copy.db")
    tracer:stop "sigint"
    local syncs = 0
    for thread, call, target in tracer.err:gmatch "%[pid +(%d+)%] (%w+)%(%d+<([^>]*)" do
      assert.not_equal(server.pid, tonumber(thread))
      syncs = syncs + (call ~= "pwrite64" and target:find "%-wal$" and 1 or 0)
    end
    assert.is_true(syncs >= 5, tracer.err)
  end)

  it("keeps its schedules, speed and pause through a crash, and its game time never goes back", function()
    local server = scene:serve()
    eval "mw.speed(60); mw.schedule('ring', 1, 3600)"
    process.wait_for("a minute of game time", function() return eval "mw.now()" > 30 end)
    local told = eval "mw.now()"
    server:stop "sigkill"
    server = scene:serve()
    assert.is_true(eval "mw.now()" >= told)
    eval "mw.pause(true)"
    server:stop "sigkill"
    server = scene:serve()
    assert.same({ true, 60 }, { eval "mw.pause(), mw.speed()" })
    eval "mw.schedule('ring', 2, 1)"
    server:stop "sigkill"
    server = scene:serve()
    eval "mw.pause(false)"
    server:expect "rang"
  end)

  for what, copy in pairs {
    ["a backup"] = function() scene:ctl("backup", "old.db") end,
    ["a copy from an earlier run"] = function(server)
      server:stop()
      assert(uv.fs_copyfile(scene.folder .. "/data/world.db", scene.folder .. "/old.db"))
      return scene:serve()
    end,
  } do
    it("does not replay a crashed world's -wal file on " .. what, function()
      local server = scene:serve()
      eval "till.n = 1"
      server = copy(server) or server
      eval "till.n = 2"
      server:stop "sigkill"
      local old = inline.read(scene.folder .. "/old.db")
      inline.write(scene.folder, { ["data/world.db"] = old })
      assert.matches("%-wal file belongs to another copy.*move data/world.db%-wal and", refusal())
      assert.is_true(old == inline.read(scene.folder .. "/data/world.db"))
      os.remove(scene.folder .. "/data/world.db-wal")
      os.remove(scene.folder .. "/data/world.db-running")
      scene:serve()
      assert.equal(1, eval "till.n")
    end)
  end

  it("notices a changed byte in a row of any table", function()
    local server = scene:serve()
    eval "mw.store.set('k', 'in-the-store'); mw.schedule('ring', 1, 99, 'in-a-schedule')"
    scene:ctl("ban", "10.0.0.1", "in-a-ban")
    scene:ctl("name", "in-a-fact")
    server:stop()
    local good = inline.read(scene.folder .. "/data/world.db")
    for name, mark in pairs { store = "the%-store", schedules = "a%-schedule", bans = "a%-ban", facts = "a%-fact" } do
      inline.write(scene.folder, { ["data/world.db"] = good:gsub("in(%-" .. mark .. ")", "on%1") })
      assert.matches(("a row of %s does not match its checksum"):format(name), refusal())
    end
  end)

  it("does not claim a named save that the disk has no room for, and plays on #long", function()
    local server = scene:serve()
    eval "for key = 1, 8 do mw.store.set(key, ('x'):rep(500000)) end"
    server:stop()
    local size = uv.fs_stat(scene.folder .. "/data/world.db").size
    scene:spawn("prlimit", { "--fsize=" .. size // 2, process.binary, "serve", "--listen", ":0" }):expect "listening"
    assert.matches('"big" was not saved', scene:run("ctl", "save", "big").err)
    assert.same({}, scene:ctl("saves").saves)
    assert.equal(5, eval "till.n = 5; return till.n")
  end)

  it("says that memory is short, and never that its data is damaged #long", function()
    assert.is_false(is_sanitized, "a sanitizer needs all the address space")
    local server = scene:serve()
    eval "for _ = 1, 60000 do mw.entity('Till'):spawn {} end"
    server:stop()
    local refusals = 0
    for mib = 40, 400, 10 do
      local child = scene:spawn("prlimit", { "--as=" .. (mib << 20), process.binary, "serve", "--listen", ":0" })
      process.wait_for("a start or an end", function() return child.open == 0 or child.err:find "listening on" end)
      assert.not_matches("damaged", child.err)
      if child.err:find "listening on" then break end
      refusals = refusals + (child.err:find "What is saved is sound" and 1 or 0)
    end
    assert.is_true(refusals > 0)
  end)
end)
