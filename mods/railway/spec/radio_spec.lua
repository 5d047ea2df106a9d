local test = require "moonwire.test"

describe("a cab's radio", function()
  local server, ada, ben, cleo, dev

  --- Who is sent a speaker's frames.
  local function audience(speaker)
    speaker:speak(0.1)
    server:advance(0.2)
    local names = {}
    for _, client in ipairs { ada, ben, cleo, dev } do
      names[#names + 1] = client:heard()[speaker.name] and client.name or nil
    end
    return table.concat(names, " ")
  end

  before_each(function()
    server = test.server { mods = { "railway" } }
    ada, ben, cleo, dev = server:join "Ada", server:join "Ben", server:join "Cleo", server:join "Dev"
    ada:click("Vehicles", "Local")
    ben:click("Vehicles", "Local")
    cleo:click("Vehicles", "Express")
  end)

  it("reaches the cabs on its channel, and when it is off only its own", function()
    assert.same({ "Ben Cleo", "Ada Ben", "" }, { audience(ada), audience(cleo), audience(dev) })
    cleo:click("Cab", "radio")
    assert.equal("channel 2", cleo:row("Cab", "radio").note)
    assert.same({ "Ben", "" }, { audience(ada), audience(cleo) })
    assert(ada:ask("operate", { vehicle = ada:entity("Vehicle", "Local 1"), radio = 0 }))
    assert(cleo:ask("operate", { vehicle = cleo:entity("Vehicle", "Express 1"), radio = 0 }))
    assert.same({ "Ben", "" }, { audience(ada), audience(cleo) })
  end)

  it("is lost with the cab, and kept by a driver who drops out and returns", function()
    ben:click("Vehicles", "Local")
    ada:leave()
    ada = server:join "Ada"
    assert.same({ "Cleo", "" }, { audience(ada), audience(ben) })
  end)

  it("works beside the voice mod, whose silence holds for the radio too", function()
    assert(server:ctl "load voice" and server:ctl "set voice.mode channel")
    ada:say "/channel office"
    dev:say "/channel office"
    assert.same({ "Ben Cleo Dev", "Ada" }, { audience(ada), audience(dev) })
    assert(server:ctl "silence Ada")
    assert.equal("", audience(ada))
  end)
end)
