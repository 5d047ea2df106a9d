--- The limits on the list of `ctl errors`, and on what clients report to it.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"
local puppet = require "spec.support.puppet"

local BUILD = ("0"):rep(64)

local function serve(parts)
  local server = limits.serve(parts or { client = "" }, { jitter = 0 })
  server:expect_error ""
  return server
end

--- A message that reports an error in each of these lines. `changes` replaces keys of each report.
local function reports(first, last, changes)
  local list = {}
  for line = first, last do
    list[#list + 1] = { mod = "m", build = BUILD, text = ("m/client.lua:%d: no"):format(line), count = 1 }
    for key, value in pairs(changes or {}) do
      list[#list][key] = value
    end
  end
  return puppet.control("errors", list)
end

--- Sends bytes from a new client, and returns the server's errors and refusals.
local function outcome(bytes)
  local server = serve()
  puppet.join(server, { name = "Eve" }):send(0, bytes)
  server:advance(0.2)
  return server:errors(), limits.ctl(server, "status").refusals
end

local function count_by(list, key_of)
  local counts = {}
  for _, item in ipairs(list) do
    counts[key_of(item)] = (counts[key_of(item)] or 0) + 1
  end
  return counts
end

describe("the limit on", function()
  it("A client's reports of errors", function()
    local most = { text = ("x"):rep(2000), callback = ("x"):rep(100), count = 1000000 }
    local listed, refusals = outcome(reports(1, 8, most))
    assert.same({ 8000000, {} }, { listed[1].count, refusals })
    assert.same({ {}, { malformed = 1 } }, { outcome(reports(1, 9)) })
    for _, changes in ipairs {
      { text = most.text .. "x" },
      { callback = most.callback .. "x" },
      { count = most.count + 1 },
      { count = 0 },
      { build = "new" },
      { mod = true },
    } do
      assert.same({ {}, { malformed = 1 } }, { outcome(reports(1, 1, changes)) })
    end
    local server = serve { client = "mw.ui.panel(('p'):rep(99), function() error(('é'):rep(3000)) end)" }
    local ada = server:join "Ada"
    ada.node:call "screen"
    server:advance(0.2)
    assert.same({ 100 }, { #server:errors()[1].callback, ada.closed })
  end)

  it("Messages with reports of errors", function()
    for sent, expected in pairs { [10] = {}, [11] = { rate = 1 } } do
      local listed, refusals = outcome(reports(1, 1):rep(sent))
      assert.same({ 10, expected }, { listed[1].count, refusals })
    end
  end)

  it("Errors that wait on a client", function()
    for _, lines in ipairs { 63, 64 } do
      local flood = limits.times(lines, "\nmw.after(0, function() error 'no' end)")
      local server = serve { client = "mw.task(function() error 'rare' end)" .. flood }
      server:join "Ada"
      server:advance(17)
      local counts = count_by(server:errors(), function(item) return item.callback end)
      assert.same({ { ["mw.task"] = 1, ["mw.after"] = 63 }, {} }, { counts, limits.ctl(server, "status").refusals })
    end
  end)

  it("Errors that `ctl errors` lists", function()
    local server = inline.serve_all({
      a = { server = "mw.after(0.05, function() error 'rare' end)" },
      m = {
        server = "mw.task(function() mw.sleep(0.05); error 'rare' end)"
          .. limits.times(250, "\nmw.after(0.05, function() error 'no' end)"),
        client = "mw.task(function() error 'rare' end)",
      },
    }, { jitter = 0 })
    server:expect_error ""
    server:join "Ada"
    local eve = puppet.join(server, { name = "Eve" })
    for first = 2, 210, 8 do
      eve:send(0, reports(first, first + 7))
      server:advance(1)
    end
    local function kind(item) return item.reported_by and item.reported_by[1] or item.mod .. " " .. item.callback end
    local expected = { ["a mw.after"] = 1, ["m mw.task"] = 1, ["m mw.after"] = 198, Ada = 1, Eve = 199 }
    assert.same(expected, count_by(server:errors(), kind))
  end)

  it("Distinct errors from one line", function()
    local server = serve {
      server = [[for text in ("a b,c d,e f,g h,i j"):gmatch "[^,]+" do mw.after(0.05, function() error(text) end) end]],
    }
    server:advance(0.1)
    local counts = {}
    for _, item in ipairs(server:errors()) do
      counts[item.message] = item.count
    end
    assert.same({ ["a b"] = 1, ["c d"] = 1, ["e f"] = 1, ["i j"] = 2 }, counts)
  end)

  it("A listed error", function()
    for extra, ending in pairs { [0] = "xxx", "…" } do
      local text = "m/client.lua:1: " .. ("x"):rep(1000 + extra) .. limits.times(24 + extra, "\nfrom m/a.lua:#")
      local server = serve()
      for index = 1, 5 + extra do
        puppet.join(server, { name = "Eve" .. index }):send(0, reports(1, 1, { text = text }))
      end
      server:advance(0.1)
      local listed = server:errors()[1]
      local sizes = { #listed.message, listed.message:sub(-3), #listed.traceback, #listed.reported_by }
      assert.same({ 1000, ending, 24, 5 }, sizes)
    end
  end)
end)
