local process = require "spec.support.process"
local uv = require "luv"

describe("a client that knows only docs/reference/protocol.md", function()
  it("joins with a password, reads the state and makes requests", function()
    local scene, folder = process.scene(), uv.cwd() .. "/spec/conformance"
    finally(function() scene:close() end)
    local server = scene:serve("--mods", folder .. "/mods", "--password", "sésame")
    local client = scene:spawn("/usr/bin/python3", { "-B", folder .. "/client.py", scene.address, "sésame" })
    assert(client:wait() == 0, client.out .. client.err .. server.err)
    assert.matches("conformance passed\n$", client.out)
    server:expect "left %(quit%)"
  end)
end)
