local inline = require "spec.support.inline"
local process = require "spec.support.process"

--- Generation `n` of a mod that counts what it handles. Every third has a new client half, and every
--- tenth new layouts too.
local function counter(n)
  return {
    schema = ([[
      entity Total { n: int, pad: string(%d) }
      request count by anyone rate(1000/s) { serial: int, pad: string(%d) } -> { serial: int }
    ]]):format(10 + n // 10 % 2, 10 + n // 10 % 2),
    client = ('mw.on("tick", function() assert(mw.entity("Total"):get(1).n >= 0) end) -- %d'):format(n // 3),
    server = ([[local Total, kept = mw.entity "Total", mw.keep("kept", { last = {}, ticks = 0, fired = 0 })
      local total = Total:get(1) or Total:spawn({}, 1)
      mw.handle("count", function(player, msg)
        assert(msg.serial > (kept.last[player] or 0), "handled twice, or out of order")
        kept.last[player], total.n = msg.serial, total.n + 1
        return { serial = msg.serial }
      end)
      mw.every(0, function() kept.fired = kept.fired + 1 end)
      mw.on("tick", function() kept.ticks = kept.ticks + 1 end)
      mw.command("/totals", {}, function() return ("%%d %%d %%d %%d"):format(%d, total.n, kept.ticks, kept.fired) end)
    ]]):format(n),
  }
end

--- Never reloaded, so that its tasks live to see each answer.
local DRIVER = {
  depends = "counter",
  client = [[local sent, replies, stale, running, stopping = 0, 0, 0, 0, false
    for _ = 1, 4 do
      running = running + 1
      mw.task(function()
        while not stopping do
          sent = sent + 1
          local serial = sent
          local reply, denial = mw.ask("counter.count", { serial = serial })
          assert(reply and reply.serial == serial or denial.reason == "stale", denial and denial.reason)
          if reply then replies = replies + 1 else stale = stale + 1 end
        end
        running = running - 1
        if running == 0 then print(("sent %d replies %d stale %d."):format(sent, replies, stale)) end
      end)
    end
    mw.command("/stop", {}, function() stopping = true end)]],
}

describe("reloading real processes", function()
  local scene
  before_each(function() scene = process.scene() end)
  after_each(function() scene:close() end)

  local function reload_under_load(reloads)
    scene:write_mod("counter", counter(0))
    scene:write_mod("driver", DRIVER)
    local server, clients = scene:serve(), {}
    for number = 1, 8 do
      clients[number] = scene:join("P" .. number)
      clients[number]:expect "joined"
    end
    local function handled() return tonumber(scene:ctl("totals").text:match "^%d+ (%d+)") end

    local memory = {}
    for n = 1, reloads do
      scene:write_mod("counter", counter(n))
      scene:ctl("reload", "counter")
      local before = handled()
      process.wait_for("requests after a reload", function() return handled() > before end)
      memory[n] = { server = server:memory_kib(), client = clients[1]:memory_kib() }
    end

    local all = { sent = 0, replies = 0, stale = 0 }
    for _, client in ipairs(clients) do
      client:type "/stop"
      for name, count in client:expect("sent [^.]*%."):gmatch "(%a+) (%d+)" do
        all[name] = all[name] + count
      end
      assert.not_matches("error", client.err)
    end
    local generation, total, ticks, fired = scene:ctl("totals").text:match "(%d+) (%d+) (%d+) (%d+)"
    local status = scene:ctl "status"
    assert.equal(all.sent, all.replies + all.stale)
    assert.same({ reloads, all.replies }, { tonumber(generation), tonumber(total) })
    assert.equal(ticks, fired) -- a timer that outlived its generation would fire twice a tick
    assert.same({ 8, 8, 0 }, { status.players, status.handshakes, status.leaves })
    assert.not_matches("error", server.err)
    return memory, all
  end

  it("answers each of 8 clients' requests once through 12 reloads", function() reload_under_load(12) end)

  it("does so through 100 reloads, in flat memory #long", function()
    local memory, all = reload_under_load(100)
    print(
      ("\n%d requests, %d stale; server %d to %d KiB, client %d to %d KiB"):format(
        all.sent,
        all.stale,
        memory[40].server,
        memory[100].server,
        memory[40].client,
        memory[100].client
      )
    )
    -- One VM left behind at each reload would add about 10 MiB.
    assert.is_true(memory[100].server - memory[40].server < 768)
    assert.is_true(memory[100].client - memory[40].client < 768)
  end)

  it("keeps only the builds that a rollback can reach, however quickly they follow each other #long", function()
    scene:write_mod("m", {})
    local server = scene:serve("--probation", "600")
    local function reload_times(first, last)
      for number = first, last do
        scene:write_mod("m", { ["server/data.lua"] = ("-- %d%s"):format(number, (" "):rep(1 << 20)) })
        scene:ctl "reload"
      end
      return server:memory_kib()
    end
    local early_kib = reload_times(1, 15)
    assert.is_true(reload_times(16, 75) - early_kib < 20 * 1024)
  end)

  it("with --watch names each kind of mistake, keeps serving, and takes the next good save", function()
    local function version(n) return ('mw.command("/version", {}, function() return "v%d" end)'):format(n) end
    scene:write_mod("m", { server = version(1) })
    local server = scene:serve "--watch"
    for n, case in ipairs {
      { { server = "\nif then" }, "m/server.lua:2: unexpected symbol" },
      { { server = 'mw.on("load", function()\n\nerror "no" end)' }, "m/server.lua:3: no" },
      { { schema = "\n\n\nentity {" }, "m/schema.mw:4:8: expected a name" },
      { { ["server/new/deep.lua"] = "(" }, "m/server/new/deep.lua:1:" },
    } do
      scene:write_mod("m", case[1])
      server:expect(case[2])
      assert.equal("v" .. n, scene:ctl("version").text)
      local refused = scene:run("ctl", "reload")
      assert.equal(1, refused.code)
      assert.matches(case[2], refused.err)
      scene:write_mod("m", { server = version(n + 1), schema = "", ["server/new/deep.lua"] = "" })
      process.wait_for("the reload", function() return scene:ctl("version").text == "v" .. n + 1 end)
    end
  end)

  it("with --watch leaves a rollback alone while another mod is edited", function()
    scene:write_mod("a", { server = 'print "a1"' })
    scene:write_mod("b", { server = "" })
    local server = scene:serve "--watch"
    scene:write_mod("a", { server = 'print "a2"' })
    server:expect "reloaded a"
    scene:ctl("rollback", "a")
    inline.write(scene.folder, { ["mods/a/.server.lua.swp"] = "litter" })
    scene:write_mod("b", { server = "-- edited" })
    server:expect "reloaded b"
    assert.equal(3, scene:ctl("mods").mods[1].generation)
  end)
end)
