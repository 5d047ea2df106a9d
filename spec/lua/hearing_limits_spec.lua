local limits = require "spec.support.limits"
local talk = require "spec.support.talk"

describe("the limit on", function()
  it("A speaker's gain", function()
    local function load(gain) talk.serve({ client = ("mw.voice_gain(mw.me, %s)"):format(gain) }):join "Ada" end
    limits.edge(4, "mw.voice_gain's gain must be from 0 to 4, not 5", load)
    assert.error_matches(function() load "0/0" end, "must be from 0 to 4")
  end)

  it("Players whom one player has muted", function()
    local server, names = talk.serve(), {}
    local ada, ben = server:join "Ada", server:join "Ben"
    for index = 1, 255 do
      names["Player " .. index] = true
    end
    server:join "Cy"
    ben.node:call("inherit_mutes", { ids = {}, names = names })
    assert.equal("You no longer hear Ada's voice.", ben:say("/mute " .. ada.name))
    assert.equal("Cannot mute Cy: at most 256 players can be muted.", ben:say "/mute Cy")
  end)
end)
