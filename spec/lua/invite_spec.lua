--- The addresses in an invite.
require "moonwire.core" -- which brings moonwire.crypto
local invite = require "moonwire.shared.invite"

local KEY = "0123456789abcdef"

describe("an invite", function()
  it("of the first release opens as it did, and is still written that way", function()
    local code = "mw1-MDEyMzQ1Njc4OWFiY2RlZv_AAAIHbAIRcmVsYXkuZXhhbXBsZS5vcmdsBHR3ZWx2ZSBieXRlc5ge"
    local target = {
      key = KEY,
      direct = { host = "192.0.2.7", port = 27650 },
      relay = { host = "relay.example.org", port = 27652 },
      pass = "twelve bytes",
    }
    assert.same(target, invite.read(code))
    assert.equal(code, invite.write(target))
  end)

  it("holds IPv6 addresses, with or without a zone", function()
    local target =
      { key = KEY, direct = { host = "fe80::1%eth0", port = 9 }, relay = { host = "2001:db8::1", port = 8 } }
    assert.same(target, invite.read(invite.write(target)))
  end)

  it("is not confused with an IPv6 address", function()
    local direct = { host = "2001:DB8:AAAA:BBBB:CCCC:DDDD:EEEE:FFFF", port = 9 }
    assert.same({ direct = direct }, invite.read(invite.write { direct = direct }))
  end)
end)
