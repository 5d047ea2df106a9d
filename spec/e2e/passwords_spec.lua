--- A password reaches nobody but the server that asks for it, and is left nowhere.
local Terminal = require "spec.support.terminal"
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local puppet = require "spec.support.puppet"
local wire = require "spec.support.wire"

local SECRET = "hunter2hunter2"

describe("a password", function()
  local scene

  before_each(function()
    scene = process.scene()
    scene:write_mod("m", {})
  end)
  after_each(function() scene:close() end)

  local function configure(contents) inline.write(scene.folder, { ["server.lua"] = contents }) end

  it("is not in the greeting to a server that asks for none, and neither is a proof of it", function()
    local stranger = wire.animate(scene, puppet.listen())
    scene.address = "127.0.0.1:" .. stranger.port
    scene:join("Ada", "--password", SECRET)
    local greeting = process.wait_for("the greeting", function() return stranger.greeting end)
    assert.matches("Ada", greeting)
    assert.same({}, { greeting:find(SECRET) or greeting:find "proof" })
  end)

  it("is not given to the target of a move, even one that would accept it", function()
    scene:serve("--password", SECRET)
    local invite = scene:ctl("invite", "none").invite
    scene:join("Ben", "--password", SECRET):expect "joined"

    local first = wire.animate(scene, puppet.listen())
    scene.address = "127.0.0.1:" .. first.port
    scene:join("Ada", "--password", SECRET)
    process.wait_for("the greeting", function() return first.greeting end)
    first:send(0, puppet.control("move", invite, "target"))
    process.wait_for("Ada to stay", function() return first:heard "needs a password" == 1 end)
    assert.equal(1, scene:ctl("status").joins)
  end)

  it("from the environment goes to a server that the command names, and not to one picked from a list", function()
    scene:serve("--password", SECRET)
    local function join(...)
      local variable = "MOONWIRE_PASSWORD=" .. SECRET
      local terminal = Terminal.run(scene, "ada", "env", variable, process.binary, "join", "--home", "ada", ...)
      return setmetatable({ terminal }, { __close = function() terminal:close() end })
    end
    do
      local named <close> = join(scene.address, "--name", "Ada")
      named[1]:expect "Nothing to show here"
    end
    local picked <close> = join("--no-lan", "--name", "Ada")
    picked[1]:expect "Recent.*password +%d/256"
    picked[1]:keys "Enter"
    picked[1]:expect "The server's password"
    assert.equal(1, scene:ctl("status").joins)
  end)

  it("is not quoted by an error in the config file", function()
    for _, form in ipairs { "= %s", '= "%s', '"%s"', '= "a" %s', "= {%s}" } do
      configure(("return { password %s }"):format(form:format(SECRET)))
      local refused = scene:run("serve", "--config", "server.lua", "--listen", ":0")
      assert.matches("server.lua:1:%d+:", refused.err)
      assert.not_matches("hunter", refused.err)
    end
  end)

  it("is in neither the log nor the data", function()
    local server = scene:serve()
    scene:ctl("password", SECRET)
    scene:join("Ada", "--password", SECRET):expect "joined"
    server:stop()
    assert.not_matches(SECRET, server.err .. inline.read(scene.folder .. "/data/world.db"))
  end)

  it("that ctl saved does not come back once the config file has replaced it", function()
    configure "return {}"
    local server = scene:serve("--config", "server.lua")
    scene:ctl("password", "leaked")
    configure 'return { password = "fresh" }'
    scene:ctl "reread"
    server:stop()
    scene:serve()
    scene:join("Ada", "--password", "leaked"):expect "password is wrong"
    scene:join("Ben", "--password", "fresh"):expect "joined"
  end)

  for how, apply in pairs {
    reread = function() scene:ctl "reread" end,
    restart = function(server)
      server:stop()
      return scene:serve("--config", "server.lua", "--listen", scene.address)
    end,
  } do
    it("that changes in the config file withdraws the invites, at a " .. how, function()
      configure 'return { password = "one" }'
      local server = scene:serve("--config", "server.lua")
      local invite = scene:ctl("invite").invite
      local function join(name) return scene:start("join", invite, "--headless", "--name", name, "--home", name) end
      server = apply(server) or server
      join("Ada"):expect "joined"
      configure 'return { password = "two" }'
      apply(server)
      join("Ben"):expect "invite was withdrawn"
    end)
  end
end)
