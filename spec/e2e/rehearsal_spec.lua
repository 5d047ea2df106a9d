local inline = require "spec.support.inline"
local json = require "dkjson"
local process = require "spec.support.process"

local SCHEMA = "entity Seat { driver: player? }"

--- Taking a seat from somebody who has left is what no spec tries.
local function rules(notice)
  return ([[
local Seat = mw.entity "Seat"
local seat = Seat:get(1) or Seat:spawn({}, 1)
mw.command("/sit", {}, function(player)
  local before = seat.driver
  if before and before.online then return mw.deny "taken" end
  seat.driver = player
  %s
  return "seated"
end)
]]):format(notice)
end

local SPEC = [[
local test = require "moonwire.test"
it("seats the first", function() assert.equal("seated", test.server({ mods = { "seats" } }):join("Ada"):say "/sit") end)
]]

describe("a rule with a fault that only real play reaches", function()
  local scene, server

  before_each(function()
    scene = process.scene()
    scene:write_mod("seats", { schema = SCHEMA, server = rules "", ["spec/seats_spec.lua"] = SPEC })
    server = scene:serve()
    for _, name in ipairs { "Adalheid", "Benedikt" } do
      local player = scene:join(name)
      player:type "/sit"
      player:expect "seated"
      player:stop()
      server:expect(name .. " left")
    end
  end)
  after_each(function() scene:close() end)

  local FAULTY = rules 'if before then print(mw.keep("times")[before].since) end'

  local function write_spec(number)
    local written = scene:run("ctl", "errors", "--spec", number)
    assert.equal(0, written.code, written.err)
    assert.same({}, { written.out:find "Adalheid", (written.out:find "Benedikt") })
    inline.write(scene.folder, { ["mods/seats/spec/error_spec.lua"] = written.out })
  end

  it(
    "passes its specs and its dry run, is refused by rehearsal, and yields a spec that fails until it is mended",
    function()
      scene:write_mod("seats", { server = FAULTY })
      scene:ctl("reload", "--test", "--dry-run", "seats")
      local refused = scene:run("ctl", "reload", "--test", "--rehearse", "seats")
      assert.equal(1, refused.code)
      assert.matches(
        'specs of seats passed.*new error 1.*seats/server.lua:7: attempt to index.*"errors %-%-spec 1"',
        refused.err
      )
      assert.same({ 1, "refused" }, { scene:ctl("mods").mods[1].generation, scene:ctl("deploys").deploys[1].outcome })
      assert.not_matches("attempt to index", server.err)

      write_spec "1"
      local failed = scene:run("test", "mods/seats")
      assert.matches("1 success / 0 failures / 1 error.*seats/server.lua:7: attempt to index", failed.out)
      scene:write_mod("seats", { server = rules 'if before then return "seated, after " .. before.name end' })
      assert.equal(0, scene:run("test", "mods/seats").code)
      local report = scene:ctl("reload", "--rehearse", "--dry-run", "seats").rehearsal
      assert.same(
        { {}, "/sit", 1, 2 },
        { report.errors, report.changes[1].name, report.changes[1].count, report.changes[1].of }
      )
      assert.equal(2, scene:ctl("reload", "--rehearse", "seats").mods[1].generation)
    end
  )

  it("yields a spec too once it has gone live", function()
    scene:write_mod("seats", { server = FAULTY })
    scene:ctl("reload", "seats")
    scene:join("Cy"):type "/sit"
    server:expect "attempt to index"
    write_spec(tostring(scene:ctl("errors").errors[1].number))
    assert.matches("seats/server.lua:7: attempt to index", scene:run("test", "mods/seats").out)
  end)

  it("is not called a pass by a server that recorded nothing", function()
    server:stop()
    scene:serve("--recording", "0")
    scene:write_mod("seats", { server = FAULTY })
    local refused = json.decode(scene:run("ctl", "--json", "reload", "--rehearse", "seats").out)
    assert.matches('nothing has been recorded, since the option "recording" is 0', refused.error)
  end)
end)
