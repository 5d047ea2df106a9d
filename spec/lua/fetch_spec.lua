--- `mw.fetch` with the harness's stub. spec/e2e/fetch_spec.lua has libcurl's part.
local fetching = require "spec.support.fetching"
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local stepped_disk = require "spec.support.stepped_disk"

local eval, get, serve = limits.eval, fetching.get, fetching.serve

describe("mw.fetch", function()
  it("sends the request, and returns any status with its headers and body", function()
    local server = serve(function() return { status = 404, headers = { ["X-Left"] = " 3 " }, body = "no\0ne" } end)
    get(server, '{ url = "HTTPS://example.com/a/../b?c=d#e", headers = { Accept = "x" }, body = "hi" }')
    local sent =
      { mod = "m", url = "https://example.com/b?c=d", method = "POST", headers = { accept = "x" }, body = "hi" }
    assert.same({ sent }, server.fetches)
    assert.same({ status = 404, headers = { ["x-left"] = "3" }, body = "no\0ne" }, eval(server, "response"))
  end)

  it("fails as the stub says, and without one", function()
    local server = serve(function() return nil, "certificate" end)
    assert.equal("certificate", get(server, '"https://example.com"'))
    server:stub_fetch(nil)
    assert.equal("unreachable", get(server, '"https://example.com"'))
    assert.matches("server:stub_fetch", eval(server, "denial.text"))
    server:stub_fetch(function() return { code = 200 } end)
    assert.matches('a response has no "code"', inline.error_of(get, server, '"https://example.com"'))
  end)

  it("raises for a script's mistakes, and quotes no header's value", function()
    local server = serve()
    for request, says in pairs {
      ['headers = { a = "token\\r\\nb: c" }'] = 'the header "a" has a line break',
      ['headers = { a = "token\\n" }'] = 'the header "a" has a line break',
      ['headers = { ["a\\nb"] = "c" }'] = "a header's name has a line break",
      ['headers = { a = "token\\0" }'] = 'the header "a" has a control character',
      ['headers = { ["a: token"] = "" }'] = "one word without a colon",
      ['headers = { "a: token" }'] = "write mw.fetch's headers as",
      ['headers = { Host = "token" }'] = 'decides the header "host" itself',
      ['headers = { a = "1", A = "2" }'] = "given twice",
      ["headers = { a = 1 }"] = "must be a string, not number",
      ['method = "CONNECT"'] = "method must be one of",
      ['method = "get", body = ""'] = "a GET request has no body",
      ["body = {}"] = "mw.json.encode",
      ["header = {}"] = 'did you mean "headers"',
    } do
      local problem = fetching.mistake(server, ('{ url = "https://example.com", %s }'):format(request))
      assert.matches(says, problem, 1, true)
      assert.is_nil(problem:find "token")
    end
    assert.is_nil(fetching.mistake(server, '{ url = "https://example.com" }'))
  end)

  it("works only on the server", function()
    local server = serve(nil, { client = 'print(">", select(2, pcall(mw.fetch, {})))' })
    assert.same({ "mw.fetch only works on the server" }, inline.said(server:join "Ada"))
  end)
end)

describe("the list of hosts", function()
  it("is empty by default, and the denial and the log say what to add", function()
    local server = serve(nil, nil, { another = { "example.com:8443" } })
    for _ = 1, 2 do
      assert.equal("forbidden", get(server, '"https://user:token@example.com:8443/token?token"'))
    end
    local says = "m may not reach example.com:8443. The operator can allow it in the config file, with: "
      .. 'fetch = { m = { "example.com:8443" } }'
    assert.equal(says, eval(server, "denial.text"))
    assert.equal(1, inline.count(server.log, says))
    assert.same({}, server.fetches)
    server.node:call("configure", { fetch = { m = { "example.com:8443" } } })
    assert.equal("200 0", get(server, '"https://example.com:8443"'))
  end)

  it("is matched against the host that libcurl would use", function()
    local server = serve(nil, nil, { m = { "Example.com", "127.0.0.1:81", "[0:0::1]:81" } })
    for url, outcome in pairs {
      ["http://EXAMPLE.com:80"] = "200 0",
      ["https://other.example@example.com/"] = "200 0",
      ["http://0x7f.1:81"] = "200 0",
      ["http://[::ffff:127.0.0.1]:81"] = "200 0",
      ["http://[::1]:81"] = "200 0",
      ["http://127.0.0.1"] = "forbidden",
      ["http://example.com:443"] = "forbidden",
      ["http://www.example.com"] = "forbidden",
      ["http://example.com.other.example"] = "forbidden",
      ["http://example.com@other.example"] = "forbidden",
      ["http://example.com\\@other.example"] = "forbidden",
      ["http://other.example#@example.com"] = "forbidden",
      ["http://example.com\0.other.example"] = "bad_url",
      ["http://example.com/a\r\nb"] = "bad_url",
      ["http://bücher.example"] = "bad_url",
      ["http://example.com:0"] = "bad_url",
      ["http://example.com:65536"] = "bad_url",
      ["http://"] = "bad_url",
      ["ftp://example.com"] = "bad_url",
      ["file:///example.com"] = "bad_url",
      ["example.com"] = "bad_url",
      [""] = "bad_url",
    } do
      assert.equal(outcome, get(server, ("%q"):format(url)), url)
    end
  end)

  it("refuses an entry that is no host, without quoting it", function()
    for _, entry in ipairs { "https://example.com/token", "*.example.com", ":80", "example.com:0", "" } do
      local problem = inline.error_of(serve, nil, nil, { m = { "example.com", entry } })
      assert.equal('"fetch" must have HOST or HOST:PORT, with no scheme, path or wildcard, as entry 2 for m', problem)
    end
    assert.matches("must list hosts for each mod", inline.error_of(serve, nil, nil, { "example.com" }))
  end)
end)

describe("a redirect", function()
  local HEADERS = { authorization = "t", ["content-type"] = "x" }

  --- Posts to a URL that redirects, and returns the outcome and the second request.
  local function follow(status, location, from)
    local server
    server = serve(
      function() return server.fetches[2] and {} or { status = status, headers = { location = location } } end
    )
    local request = '{ url = %q, body = "b", headers = { authorization = "t", ["content-type"] = "x" } }'
    return get(server, request:format(from or "https://u:p@example.com/a/b")), server.fetches[2]
  end

  it("keeps the headers on the same site, and the body after 307 or 308", function()
    assert.same(
      { "200 0", { mod = "m", url = "https://u:p@example.com/a/c", method = "POST", headers = HEADERS, body = "b" } },
      { follow(307, "c") }
    )
    assert.same(HEADERS, select(2, follow(308, "https://example.com/", "http://example.com/")).headers)
    for _, status in ipairs { 301, 302, 303 } do
      local expected =
        { mod = "m", url = "https://u:p@example.com/c", method = "GET", headers = { authorization = "t" } }
      assert.same({ "200 0", expected }, { follow(status, "/c") })
    end
  end)

  it("takes no header, credential or body to another host", function()
    local bare = { mod = "m", url = "https://other.example/c", method = "GET", headers = {} }
    assert.same({ "200 0", bare }, { follow(302, "https://other.example/c") })
    assert.same({ "200 0", bare }, { follow(302, "//other.example/c") })
    assert.same({ "redirect" }, { follow(307, "https://other.example/c") })
  end)

  it("is not followed to an unlisted host, to http, or to another scheme", function()
    assert.same({ "forbidden" }, { follow(302, "https://third.example/") })
    assert.same({ "forbidden" }, { follow(302, "https://example.com:444/") })
    assert.same({ "redirect" }, { follow(302, "http://example.com/") })
    assert.same({ "bad_url" }, { follow(302, "ftp://example.com/") })
    assert.same({ "302 0" }, { follow(302, nil) })
  end)
end)

describe("a request", function()
  local SAVE_AND_GET = 'mw.store.set("gold", 1); get "https://example.com"'

  it("is not sent if its transaction is undone", function()
    local server = serve()
    assert.has_error(function() eval(server, 'get "https://example.com"; error "no"') end)
    eval(server, 'get "https://example.com"; return mw.deny "no"')
    server:advance(1)
    assert.same({}, server.fetches)
  end)

  it("waits until earlier saved writes are on the disk", function()
    local script = fetching.SCRIPT .. ('mw.command("/buy", {}, function() %s end)'):format(SAVE_AND_GET)
    local server = stepped_disk.serve({ server = script }, inline.folder(finally))
    server.node:call("configure", { fetch = fetching.HOSTS })
    local ada = server:join "Ada"
    server.is_disk_stalled = true
    ada:say "/buy"
    server:advance(2)
    assert.same({}, server.fetches)
    server.is_disk_stalled = false
    server:advance(0.5)
    assert.equal(1, #server.fetches)
  end)

  it("waits until they are at the standby, and can be made by the next host", function()
    local server = serve()
    local standby = server:standby()
    standby.paused = true
    eval(server, SAVE_AND_GET)
    server:advance(1)
    assert.same({}, server.fetches)
    standby.paused = nil
    server:advance(1)
    assert.equal(1, #server.fetches)
    server:handover()
    assert.equal("200 0", get(server, '"https://example.com"'))
  end)

  it("is still sent after a reload or an unload, which ends its task", function()
    local server = serve(function(request) return { delay = 1, status = tonumber(request.url:match "%d+") } end)
    eval(server, 'get "https://example.com/201"')
    assert.matches("m/server.lua:3", server:reload("m", { ["shared/new"] = "" }))
    eval(server, 'get "https://example.com/202"') -- has the token that the first one had
    server:advance(2)
    eval(server, 'get "https://example.com/203"')
    assert(server:ctl "unload m")
    server:advance(2)
    assert.equal(3, #server.fetches)
    assert.same({ "202 0" }, inline.said(server))
  end)

  it("is sent when its mod makes it on being unloaded", function()
    local server = serve(nil, { server = 'mw.on("leave", function() get "https://example.com" end)' })
    server:join "Ada"
    assert(server:ctl "unload m")
    server:advance(1)
    assert.equal(1, #server.fetches)
  end)

  it("is sent once from load, and not by a reload that fails", function()
    local server = serve(nil, { server = 'mw.on("load", function() get "https://example.com" end)' })
    server:advance(1)
    assert.same({ "200 0" }, inline.said(server))
    local broken = inline.files { server = fetching.SCRIPT .. 'get "https://example.com"; error "no"' }
    assert.has_error(function() server:reload("m", broken) end)
    server:advance(1)
    assert.equal(1, #server.fetches)
  end)

  it("is given up when the server stops", function()
    local server = serve(function() return { delay = 5 } end)
    assert.is_nil(get(server, '"https://example.com"'))
    server:restart()
    server:advance(6)
    assert.equal(1, inline.count(server.log, "unfinished web requests that were given up: 1"))
    assert.same({}, inline.said(server))
  end)
end)
