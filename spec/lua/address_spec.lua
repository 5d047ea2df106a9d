--- Addresses as text, and the ranges that hold them.
require "moonwire.core" -- which brings moonwire.crypto
local address = require "moonwire.shared.address"

describe("an address", function()
  it("is read with or without a port, and written back", function()
    for word, written in pairs {
      ["example.org"] = "example.org:27650",
      [":9"] = "127.0.0.1:9",
      ["10.0.0.1:65535"] = "10.0.0.1:65535",
      ["::1"] = "[::1]:27650",
      ["[::]"] = "[::]:27650",
      ["[2001:db8::1]:9"] = "[2001:db8::1]:9",
      ["[fe80::1%eth0]:9"] = "[fe80::1%eth0]:9",
    } do
      assert.equal(written, address.show(address.parse(word)))
    end
  end)

  it("is refused if it is malformed", function()
    local words = "27650 a:65536 [::1]:65536 [::1 [::1]9 [a] [10.0.0.1] ::: 1::2::3 1:2:3 12345:: ::1.2.3.256 ::g ::1%"
    for word in (words .. " 1:2:3:4:5:6:7:8:9 1:2:3:4::5:6:7:8 :1:2:3:4:5:6:7"):gmatch "%S+" do
      assert.is_nil(address.parse(word), word)
    end
  end)

  it("has one canonical form", function()
    for word, canonical in pairs {
      ["2001:0DB8:0:0:1:0:0:1"] = "2001:db8::1:0:0:1",
      ["1:0:0:2:0:0:0:3"] = "1:0:0:2::3",
      ["1:0:2:3:4:5:6:7"] = "1:0:2:3:4:5:6:7",
      ["0:0:0:0:0:0:0:0"] = "::",
      ["1::"] = "1::",
      ["::ffff:10.0.0.1"] = "10.0.0.1",
      ["64:ff9b::10.0.0.1"] = "64:ff9b::a00:1",
    } do
      assert.equal(canonical, address.unpack_ip(address.pack_ip(word)))
    end
  end)

  it("is known as loopback, or as every address", function()
    for _, host in ipairs { "127.0.0.2", "::1", "localhost", "0.0.0.0", "::", "10.0.0.1", "127.example.org" } do
      assert.equal(host == "127.0.0.2" or host == "::1" or host == "localhost", address.is_loopback(host), host)
      assert.equal(host == "0.0.0.0" or host == "::", address.is_any(host), host)
    end
  end)
end)

describe("a range", function()
  it("is read into its canonical form", function()
    for word, expected in pairs {
      ["10.1.2.3/8"] = { "10.0.0.0/8", 8 },
      ["10.1.2.3/0"] = { "0.0.0.0/0", 0 },
      ["10.1.2.3:9"] = { "10.1.2.3", 32 },
      ["2001:db8:ffff::1/33"] = { "2001:db8:8000::/33", 33 },
      ["2001:db8::ffff/121"] = { "2001:db8::ff80/121", 121 },
      ["[2001:DB8::1]:9"] = { "2001:db8::1", 128 },
      ["1::/0"] = { "::/0", 0 },
      ["Ada"] = {},
      ["a:b"] = {},
    } do
      assert.same(expected, { address.parse_range(word) }, word)
    end
  end)

  it("that is malformed is an error which names it", function()
    assert.error(function() address.parse_range "10.0.0.0/33" end, '"10.0.0.0/33" is no IPv4 address or range')
    for _, word in ipairs { "1::/129", "2001:db8::g", "2001:db8::/-1", "::ffff:10.0.0.0/95" } do
      assert.error(function() address.parse_range(word) end, ('"%s" is no IPv6 address or range'):format(word))
    end
    assert.same({ "203.0.113.0/24", 24 }, { address.parse_range "::ffff:203.0.113.0/120" })
  end)

  it("of one subscriber is an IPv4 address, or an IPv6 /64", function()
    assert.equal("10.0.0.1", address.subscriber "10.0.0.1:9")
    assert.equal("2001:db8:0:1::/64", address.subscriber "[2001:db8:0:1:2:3:4:5]:9")
    assert.is_nil(address.subscriber "memory")
  end)
end)
