--- `mw.fetch` through libcurl, against servers that these specs start on loopback.
local Terminal = require "spec.support.terminal"
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local text = require "moonwire.text"
local web_server = require "spec.support.web_server"

local MIB, response = 1024 * 1024, web_server.response

local SCRIPT = [[
function get(number, request)
  mw.task(function()
    response, denial = mw.fetch(request)
    local outcome = response and response.status .. " " .. #response.body or denial.reason
    print("outcome " .. number .. ": " .. outcome)
  end)
end]]

describe("mw.fetch", function()
  local scene, server, requests

  before_each(function()
    scene, requests = process.scene(), 0
    scene:write_mod("m", { server = SCRIPT, schema = 'setting url: string(200) = "" secret' })
  end)
  after_each(function() scene:close() end)

  local function list(...)
    inline.write(
      scene.folder,
      { ["server.lua"] = ('return { fetch = { m = { "%s" } } }'):format(table.concat({ ... }, '", "')) }
    )
  end

  --- The arguments are variables for the server's environment.
  local function serve(...)
    local args = { ... }
    for _, word in ipairs { process.binary, scene:arguments("serve", "--listen=127.0.0.1:0", "--config=server.lua") } do
      args[#args + 1] = word
    end
    server = scene:spawn("env", args)
    server:expect "listening on"
  end

  local function eval(code) return scene:ctl("eval", "m", code).values[1] end

  local function send(fields)
    requests = requests + 1
    eval(("get(%d, { %s })"):format(requests, fields))
  end

  local function get(url, more)
    send(("url = %q, %s"):format(url, more or ""))
    return server:expect(("outcome %d: ([^\n]+)\n"):format(requests))
  end

  local function has_libcurl() return inline.read(("/proc/%d/maps"):format(server.pid)):find "libcurl" ~= nil end

  it("loads libcurl at the first request, and takes a host that is added while it runs", function()
    local headers = "Set-Cookie: a\r\nset-cookie: b\r\nLong: c\r\n d\r\n"
    local site = web_server.start(scene, function(request)
      local answer = "HTTP/1.1 103 X\r\nEarly: e\r\n\r\n" .. response(418, headers, "a\0b")
      return request.method == "HEAD" and answer:sub(1, -4) or answer
    end)
    list "example.com"
    serve()
    assert.is_false(has_libcurl())
    assert.equal("forbidden", get(site.url))
    assert.equal(0, site.connections)
    list(site.entry)
    scene:ctl "reread"
    assert.equal("418 3", get(site.url .. "/a?b", 'method = "put", body = "x\\0y", headers = { A = "b", empty = "" }'))
    assert.is_true(has_libcurl())
    local sent = site.requests[1]
    assert.same(
      { "PUT", "/a?b", "x\0y", "b", "" },
      { sent.method, sent.path, sent.body, sent.headers.a, sent.headers.empty }
    )
    assert.same({ ["set-cookie"] = "a, b", long = "c d", ["content-length"] = "3" }, eval "response.headers")
    assert.equal("418 0", get(site.url, 'method = "HEAD"'))
    assert.equal("418 3", get(site.url, 'method = "POST"'))
    assert.equal("0", site.requests[3].headers["content-length"])
  end)

  it("connects to a private address only if that has its own entry, at every redirect", function()
    local inner = web_server.start(scene, function() return response(200) end)
    local name = "localhost:" .. inner.port
    local outer = web_server.start(
      scene,
      function() return response(302, ("Location: http://%s/\r\n"):format(name)) end
    )
    list(name, outer.entry)
    serve()
    assert.equal("forbidden", get("http://" .. name))
    assert.matches(('fetch = { m = { "%s", "%s" } }'):format(name, inner.entry), eval "denial.text", 1, true)
    assert.equal("forbidden", get(outer.url))
    assert.same({ 1, 0 }, { outer.connections, inner.connections })
    list(name, outer.entry, inner.entry)
    scene:ctl "reread"
    assert.equal("200 0", get("http://user:word@" .. outer.entry, 'headers = { ["x-key"] = "k" }'))
    assert.same(
      { "Basic dXNlcjp3b3Jk", "k" },
      { outer.requests[2].headers.authorization, outer.requests[2].headers["x-key"] }
    )
    assert.same({}, { inner.requests[1].headers.authorization, inner.requests[1].headers["x-key"] })
  end)

  it("takes no proxy from the environment, and no password from .netrc", function()
    local site = web_server.start(scene, function() return response(200) end)
    local proxy = web_server.start(scene, function() return response(502) end)
    inline.write(scene.folder, { [".netrc"] = "default login user password word\n" })
    list(site.entry, proxy.entry)
    serve("HOME=" .. scene.folder, "http_proxy=" .. proxy.url, "ALL_PROXY=" .. proxy.url, "no_proxy=", "NO_PROXY=")
    assert.equal("200 0", get(site.url))
    assert.equal(0, proxy.connections)
    assert.is_nil(site.requests[1].headers.authorization)
  end)

  it("limits the headers and the decompressed body, and refuses a response that is cut short", function()
    local answer
    local site = web_server.start(scene, function() return answer end)
    list(site.entry)
    serve()
    for extra, is_allowed in pairs { [0] = true, [1] = false } do
      local gzip = scene:spawn("sh", { "-c", ("head -c %d /dev/zero | gzip"):format(MIB + extra) })
      assert.equal(0, gzip:wait())
      answer = response(200, "Content-Encoding: gzip\r\n", gzip.out)
      assert.equal(is_allowed and "200 " .. MIB or "too_large", get(site.url))
      answer = response(200, ("a: %s\r\n"):format(("a"):rep(32 * 1024 + extra - #response(200, "a: \r\n"))))
      assert.equal(is_allowed and "200 0" or "too_large", get(site.url))
    end
    answer = response(200, "", "whole"):sub(1, -2)
    assert.equal("unreachable", get(site.url))
  end)

  it("verifies a certificate's authority and its name", function()
    local make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem"
    assert.equal(
      0,
      scene:spawn("openssl", text.words(make .. " -subj /CN=a -addext subjectAltName=IP:127.0.0.1")):wait()
    )
    local tls = scene:spawn("openssl", text.words "s_server -accept 127.0.0.1:0 -www -cert cert.pem -key key.pem")
    local port = tls:expect "ACCEPT [%d.]+:(%d+)\n"
    list("127.0.0.1:" .. port, "localhost:" .. port)
    serve()
    assert.equal("certificate", get("https://127.0.0.1:" .. port))
    server:stop()
    serve "SSL_CERT_FILE=cert.pem"
    assert.matches("^200 ", get("https://127.0.0.1:" .. port))
    assert.equal("certificate", get("https://localhost:" .. port))
  end)

  it("goes on, and stops cleanly, while a host keeps silent", function()
    local site = web_server.start(scene, function(request) return request.path == "/quick" and response(200) or nil end)
    list(site.entry)
    serve()
    send(("url = %q"):format(site.url))
    process.wait_for("the request", function() return site.requests[1] end)
    assert.equal("200 0", get(site.url .. "/quick"))
    assert.equal(0, server:stop())
    assert.matches("unfinished web requests that were given up: 1", server.err)
  end)

  it("says so if libcurl is missing", function()
    inline.write(scene.folder, { ["broken/libcurl.so.4"] = "" })
    list "127.0.0.1:9"
    serve "LD_LIBRARY_PATH=broken"
    assert.equal("unavailable", get "http://127.0.0.1:9")
    server:expect "install libcurl4"
  end)

  it("posts to a secret URL that came from standard input or the console, and keeps it out of their history", function()
    local site = web_server.start(scene, function() return response(204) end)
    list(site.entry)
    serve()
    local function path_in_use()
      send "url = mw.settings.url"
      server:expect(("outcome %d: 204"):format(requests))
      return site.requests[#site.requests].path
    end
    local piped = scene:start("ctl", "set", "m.url", "-")
    piped:type(site.url .. "/sesame1\r")
    assert.equal(0, piped:wait())
    assert.equal("/sesame1", path_in_use())

    local console = Terminal.open(scene, "console", "ctl")
    finally(function() console:close() end)
    console:expect "moonwire>"
    console:keys("set m.ur sesame2", "Enter")
    console:expect "no setting.*moonwire>"
    console:keys("set m.url sesame3", "Enter")
    console:expect "secret, set.*moonwire>"
    console:keys(" --json set m.url sesame5", "Enter")
    console:expect '"secret":true.*moonwire>'
    console:keys("set m.url -", "Enter")
    console:expect "The secret:"
    console:keys(site.url .. "/sesame4", "Enter")
    console:expect "The secret:%s+m.url = %(secret, set%)%s+moonwire>"
    assert.equal("/sesame4", path_in_use())
    assert.is_nil((inline.read(scene.folder .. "/data/history") .. server.err .. server.out .. piped.out):find "sesame")
  end)
end)
