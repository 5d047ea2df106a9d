--- Moonwire's own work is never charged to a mod, and its errors are never confused with a mod's.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local eval = limits.eval

describe("a large store", function()
  it("takes the first write after a restart within a small budget #long", function()
    local server = limits.serve { server = 'mw.on("leave", function() mw.store.set("left", true) end)' }
    for part = 0, 2 do
      eval(server, "for n = %d, %d do mw.store.set(n, 0) end", part * 50000 + 1, part * 50000 + 50000)
      server:advance(2)
    end
    server.options.budget = 5
    server:restart()
    server:join("Ada"):leave()
    assert.is_true((eval(server, "mw.store.get 'left'")))
  end)

  it("takes an overwrite at its quota", function()
    local server, value = limits.serve {}, "('x'):rep((1 << 20) - 200)"
    for key = 1, 64 do
      eval(server, "mw.store.set(%d, %s)", key, value)
      server:advance(0.3)
    end
    for _ = 1, 5 do
      eval(server, "mw.store.set(1, %s)", value)
    end
    assert.matches("holds at most 64 MiB", inline.error_of(eval, server, "mw.store.set(65, %s)", value))
  end)
end)

describe("a large world", function()
  it("gets every timer that its spawn listeners set, at a restore and at a start #long", function()
    local server = inline.serve {
      schema = "entity Bed saved {}\nentity Glow {}",
      server = [[Bed, lit = mw.entity "Bed", 0
        Bed:on("spawn", function(bed) mw.entity("Glow"):spawn { parent = bed } end)
        mw.entity("Glow"):on("spawn", function() mw.after(0.1, function() lit = lit + 1 end) end)]],
    }
    local function count_lit()
      server:advance(2)
      return (eval(server, "local all = lit; lit = 0; return all"))
    end
    eval(server, "for _ = 1, 30000 do Bed:spawn {} end")
    assert.equal(30000, count_lit())
    assert(server:ctl "save full")
    eval(server, "for bed in Bed:each() do bed:despawn() end")
    assert(server:ctl "restore full")
    assert.equal(30000, count_lit())
    server.options.budget = 20
    server:restart()
    assert.equal(30000, count_lit())
  end)
end)

describe("a mod's own error", function()
  for _, words in ipairs { "not enough memory", "ran over its time budget of 20 ms" } do
    it(('is not mistaken for Moonwire\'s when it says "%s"'):format(words), function()
      local server = inline.serve {
        server = ("mw.command('/fail', {}, function() print '> ran'; error('%s', 0) end)"):format(words),
      }
      server:expect_error(words)
      for _ = 1, 10 do
        server:ctl "fail"
      end
      assert.equal(10, #inline.said(server))
      assert.same({ 0, 0 }, { inline.count(server.log, "switched off"), inline.count(server.log, "MiB") })
    end)
  end
end)

describe("a host's locale", function()
  it("does not change how numbers are read or written", function()
    local folder, uv = inline.folder(), require "luv"
    finally(function()
      os.setlocale "C"
      uv.os_unsetenv "LOCPATH"
      inline.remove(folder)
    end)
    assert(os.execute(("LD_PRELOAD= localedef -i de_DE -f ISO-8859-1 %s/de_DE"):format(folder)))
    uv.os_setenv("LOCPATH", folder)
    assert(os.setlocale "de_DE")
    local server = inline.serve { schema = "setting rate: float(0..2.5) = 1.5" }
    assert(server:ctl "set m.rate 2.25")
    local code = "tostring(mw.settings.rate), ('%%.1f'):format(0.5), tonumber '0,5' or false, 'a' < 'B'"
    assert.same({ "2.25", "0.5", false, false }, { eval(server, code) })
    assert.equal("0,5", ("%.1f"):format(0.5))
  end)
end)
