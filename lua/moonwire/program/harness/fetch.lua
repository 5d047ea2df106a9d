--- Answers the web requests of a spec's mods with the spec's own function, so that none reaches the network.
local options = require "moonwire.shared.options"
local text = require "moonwire.text"

local FAILURES = text.word_set "timeout unreachable certificate too_large"
local RESPONSE_KEYS = text.word_set "status headers body delay"

local fetch = {}

---@class mw.test.Response
---@field status integer? 200 by default
---@field headers table<string, string>?
---@field body string?
---@field delay number? seconds until it arrives

---@alias mw.test.FetchStub fun(request: mw.WebRequest|{mod: string}): mw.test.Response?, string?

---@param hosts any the option `fetch`
function fetch.check_hosts(hosts)
  local problem = hosts ~= nil and options.server.fetch.check(hosts)
  if problem then text.fail('"fetch" %s', problem) end
end

--- Turns what a stub returned into what the network would have given.
---@param response mw.test.Response?
---@param reason string?
---@return table result
local function to_result(response, reason)
  if response == nil and FAILURES[reason] then return { outcome = reason, problem = "the stub said so" } end
  if type(response) ~= "table" then
    return text.fail("a fetch stub returns { status, headers, body }, or nil and one of: %s", text.choices(FAILURES))
  end
  for key in pairs(response) do
    if not RESPONSE_KEYS[key] then text.fail('a response has no "%s"%s', key, text.instead(key, RESPONSE_KEYS)) end
  end
  local status, body, lines = response.status or 200, response.body or "", {}
  if math.type(status) ~= "integer" or type(body) ~= "string" or type(response.delay or 0) ~= "number" then
    error("a response's status is an integer, its body a string, and its delay a number", 0)
  end
  for name, value in pairs(response.headers or {}) do
    lines[#lines + 1] = ("%s: %s\r\n"):format(name, value)
  end
  return { outcome = "answered", status = status, headers = table.concat(lines), body = body, delay = response.delay }
end

--- Answers a server's "fetch" notice.
---@param world mw.test.World
---@param node mw.CoreNode
---@param notice mw.Notice
function fetch.answer(world, node, notice)
  if world.early_fetches then return table.insert(world.early_fetches, { node = node, notice = notice }) end
  table.insert(world.fetches, notice.request)
  local unanswered = { outcome = "unreachable", problem = "a spec has no network; answer with server:stub_fetch" }
  node:call("fetched", notice.number, world.fetch_stub and to_result(world.fetch_stub(notice.request)) or unanswered)
end

--- Answers the requests that mods made as the server started. They wait until time first passes, so that a spec can
--- set its stub after `test.server` has returned.
---@param world mw.test.World
function fetch.answer_early(world)
  local early = world.early_fetches or {}
  world.early_fetches = nil
  for _, each in ipairs(early) do
    fetch.answer(world, each.node, each.notice)
  end
end

return fetch
