--- The simulated network itself.
local inline = require "spec.support.inline"
local puppet = require "spec.support.puppet"

describe("the simulated network", function()
  --- Makes 16 calls on one link, each from a new socket, and marks those that lose their first datagram with an "x".
  local function first_losses(server, seed)
    local simnet, marks = server.world.simnet, ""
    simnet.set_link(0, 0, 0.5, 0, seed)
    for _ = 1, 16 do
      local caller, sent_before, lost_before = puppet.connect(server.port, ""), simnet.counts()
      caller:update(server.world.now_ns)
      local sent, lost = simnet.counts()
      assert.equal(sent_before + 1, sent)
      marks = marks .. (lost > lost_before and "x" or ".")
    end
    return marks
  end

  it("does not lose the same datagrams each time that a client calls again", function()
    local marks = first_losses(inline.serve({}, { loss = 0 }), 1)
    assert.matches("x", marks)
    assert.matches("%.", marks)
  end)

  it("loses the same datagrams for the same seed, and others for another", function()
    local server = inline.serve({}, { loss = 0 })
    assert.equal(first_losses(server, 1), first_losses(server, 1))
    assert.not_equal(first_losses(server, 1), first_losses(server, 2))
  end)
end)
