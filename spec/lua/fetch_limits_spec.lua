--- The limits on `mw.fetch` and on secrets.
local fetching = require "spec.support.fetching"
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local KIB, MIB, edge, eval, get, serve = limits.KIB, limits.MIB, limits.edge, limits.eval, fetching.get, fetching.serve

local function get_many(server, count) eval(server, 'for _ = 1, %d do get "https://example.com" end', count) end

local function count(server, outcome) return inline.count(inline.said(server), outcome) end

describe("the limit on", function()
  it("A web request's URL; its headers; its body", function()
    local server = serve()
    local function sending(format)
      return function(n)
        local problem = fetching.mistake(server, format:format(n))
        if problem then error(problem, 0) end
        assert.equal("200 0", get(server, format:format(n)))
      end
    end
    edge(8192, "at most 8192 bytes", sending '{ url = "http://example.com/" .. ("a"):rep(%d - 19) }')
    edge(16 * KIB, "at most 16 KiB", sending '{ url = "http://example.com", headers = { a = ("a"):rep(%d - 1) } }')
    edge(MIB, "at most 1024 KiB", sending '{ url = "http://example.com", body = ("a"):rep(%d) }')
  end)

  it("A web response's headers; its body, decompressed", function()
    for extra, is_allowed in pairs { [0] = true, [1] = false } do
      local server = serve(function() return { body = ("a"):rep(MIB + extra) } end)
      assert.equal(is_allowed and "200 " .. MIB or "too_large", get(server, '"http://example.com"'))
      server:stub_fetch(function() return { headers = { a = ("a"):rep(32 * KIB - #"a: \r\n" + extra) } } end)
      assert.equal(is_allowed and "200 0" or "too_large", get(server, '"http://example.com"'))
    end
  end)

  it("A web request's time, with its waits and redirects", function()
    local server = serve(function() return { status = 302, headers = { location = "/" }, delay = 12 } end)
    get_many(server, 1)
    server:advance(29.9)
    assert.same({}, inline.said(server))
    server:advance(0.2)
    assert.same({ "timeout" }, inline.said(server))
  end)

  it("A web request's redirects", function()
    local server = serve(function(request)
      local left = tonumber(request.url:match "%d+")
      return left == 0 and {} or { status = 302, headers = { location = "/" .. left - 1 } }
    end)
    assert.equal("200 0", get(server, '"http://example.com/5"'))
    assert.equal("redirect", get(server, '"http://example.com/6"'))
  end)

  it("A mod's web requests", function()
    local server = serve()
    get_many(server, 60)
    server:advance(1)
    get_many(server, 46)
    server:advance(1)
    assert.same({ 105, 1 }, { count(server, "200"), count(server, "busy") })
  end)

  it("A mod's web requests under way; unfinished", function()
    local server = serve(function() return { delay = 1 } end)
    get_many(server, 65)
    server:advance(0.5)
    assert.same({ 8, { "busy" } }, { #server.fetches, inline.said(server) })
    server:advance(10)
    assert.equal(64, count(server, "200"))
  end)

  it("A mod's hosts in `fetch`", function()
    edge(64, "at most 64 hosts for m", function(n)
      local hosts = {}
      for index = 1, n do
        hosts[index] = "example.com:" .. index
      end
      assert.equal("200 0", get(serve(nil, nil, { m = hosts }), '"http://example.com:64"'))
    end)
  end)

  it("Denials of `mw.fetch` that are logged", function()
    local server = serve()
    eval(server, 'for port = 1, 17 do get("http://example.com:" .. port) end')
    server:advance(1)
    assert.same({ 17, 16 }, { count(server, "forbidden"), inline.count(server.log, "may not reach") })
  end)

  it("A secret", function()
    local server = limits.serve { schema = 'setting token: string(8) = "" secret' }
    edge(8, "longer than 8 bytes", function(n) limits.ctl(server, "set", "m.token", ("x"):rep(n)) end)
    edge(-4, "at least 4 bytes", function(n) limits.ctl(server, "set", "m.token", ("x"):rep(-n)) end)
  end)
end)
