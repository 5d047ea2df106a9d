--- Links for browsers, and whom a gateway takes a request to be from.
require "moonwire.core" -- which brings moonwire.crypto
local Visitors = require "moonwire.program.web.visitors"
local address = require "moonwire.shared.address"
local invite = require "moonwire.shared.invite"

describe("a link", function()
  local target = {
    key = "0123456789abcdef",
    direct = { host = "192.0.2.7", port = 27650 },
    pass = "twelve bytes",
    web = "https://play.example.org/game/",
  }

  it("has the key and the pass only in its fragment, and reads back also as a chat program shows it", function()
    local link = invite.write_link(target)
    assert.equal(target.web .. "#" .. invite.write(target), link)
    assert.same(target, invite.read(link))
    assert.same(target, invite.read(("<%s>\r\n"):format(link)))
  end)

  it("says what is missing from it", function()
    assert.matches("has no invite after", select(2, invite.read(target.web)))
    assert.matches("cut short", select(2, invite.read(invite.write_link(target):sub(1, -3))))
  end)

  it("is known to work only on this machine if its host is loopback", function()
    assert.is_true(address.is_loopback_url "http://127.0.0.1:8080/")
    assert.is_true(address.is_loopback_url "https://[::1]/game/")
    assert.is_false(address.is_loopback_url(target.web))
    assert.is_false(address.is_loopback_url(nil))
  end)

  it("leads to a folder on the web, and to nothing else", function()
    assert.same({ "https://[::1]/a/", { host = "::1", port = 443 } }, { address.parse_url "https://[::1]/a" })
    for _, url in ipairs { "ftp://a/", "http://", "http://:80/", "http://me@a/", "http://a/?b", "http://a/\n" } do
      assert.is_nil(address.parse_url(url), url)
    end
  end)
end)

describe("a gateway's visitor", function()
  local visitors = Visitors.new({ "10.0.0.0/8", "::1" }, "play.example.org")

  local function host_of(from, forwarded)
    return (visitors:address_of { from = from, headers = { ["x-forwarded-for"] = forwarded } } or {}).host
  end

  it("has the last address that is no proxy's, whatever they wrote before it", function()
    local characters = "0123456789abcdef.:[]%, \t"
    math.randomseed(24)
    for _ = 1, 500 do
      local claimed = ("x"):rep(math.random(0, 40)):gsub(".", function()
        local at = math.random(#characters)
        return characters:sub(at, at)
      end)
      assert.equal("192.0.2.7", host_of("10.0.0.1:9", claimed .. ", 192.0.2.7, 10.1.1.1"))
      assert.equal("2001:db8::7", host_of("[::1]:9", claimed .. ",2001:db8::7"))
      assert.equal("192.0.2.8", host_of("192.0.2.8:9", claimed .. ", 10.1.1.1"))
    end
  end)

  it("has no address if a proxy gave none", function()
    for _, forwarded in ipairs { "", "unknown", "192.0.2.7, example.org", ":80" } do
      assert.is_nil(host_of("10.0.0.1:9", forwarded), forwarded)
    end
  end)

  it("is on the gateway's own page only under a name that is known to be the gateway's", function()
    local function is_own(page, host) return visitors:is_from_own_page { headers = { origin = page, host = host } } end
    assert.is_true(is_own("https://Play.example.org", "play.example.org"))
    assert.is_true(is_own("http://192.168.1.2:8080", "192.168.1.2:8080"))
    assert.is_false(is_own("http://other.example", "192.168.1.2:8080"))
    assert.is_false(is_own("http://other.example:8080", "other.example:8080"))
    assert.is_false(is_own("null", "localhost"))
  end)
end)
