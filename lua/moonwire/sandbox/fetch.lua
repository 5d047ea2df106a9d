--- `mw.fetch`: checks a script's web request, and has its task wait while the trusted VM makes it.
local arguments = require "moonwire.sandbox.arguments"
local denials = require "moonwire.sandbox.denials"
local mod = require "moonwire.sandbox.mod"
local tasks = require "moonwire.sandbox.tasks"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local MAX_URL_BYTES, MAX_HEADER_BYTES, MAX_BODY_BYTES = 8192, 16 * 1024, 1024 * 1024

local KEYS = text.word_set "url method headers body"
local METHODS = text.word_set "GET HEAD POST PUT PATCH DELETE OPTIONS"

--- These say which site is meant and where the request ends, so with them a script could reach past its listed hosts.
local RESERVED_HEADERS = text.word_set "host content-length transfer-encoding connection upgrade expect"

local waiting, last_token = {}, 0 ---@type table<integer, mw.Task>, integer

--- No error quotes a header's value, since it may be a token.
---@param given any
---@return table<string, string> headers by their names in lower case
local function check_headers(given)
  mod.expect(given, "table", "mw.fetch's headers")
  local headers, bytes = {}, 0
  for name, value in pairs(given) do
    if type(name) ~= "string" then error('write mw.fetch\'s headers as { ["content-type"] = "text/plain" }', 0) end
    if name:find "[\r\n]" then error("a header's name has a line break", 0) end
    if not name:find "^[%w!#$%%&'*+.^_`|~-]+$" then
      error('a header\'s name must be one word without a colon, such as "content-type"', 0)
    end
    name = name:lower()
    mod.expect(value, "string", ('the header "%s"'):format(name))
    if value:find "[\r\n]" then text.fail('the header "%s" has a line break', name) end
    if value:find "[\0-\8\11-\31\127]" then text.fail('the header "%s" has a control character', name) end
    if RESERVED_HEADERS[name] then text.fail('mw.fetch decides the header "%s" itself', name) end
    if headers[name] then text.fail('the header "%s" is given twice', name) end
    headers[name], bytes = value, bytes + #name + #value
  end
  if bytes > MAX_HEADER_BYTES then text.fail("a request's headers have at most %d KiB", MAX_HEADER_BYTES // 1024) end
  return headers
end

---@param given any
---@return mw.WebRequest
local function check_request(given)
  arguments.check_keys(given, "mw.fetch's argument", KEYS)
  local url, body, method = given.url, given.body, given.method or given.body and "POST" or "GET"
  mod.expect(url, "string", "mw.fetch's url")
  if #url > MAX_URL_BYTES then text.fail("a URL has at most %d bytes", MAX_URL_BYTES) end
  mod.expect(method, "string", "mw.fetch's method")
  method = method:upper()
  if not METHODS[method] then text.fail("mw.fetch's method must be one of: %s", text.choices(METHODS)) end
  if body ~= nil then
    if type(body) == "table" then error("mw.fetch's body must be a string; make one with mw.json.encode", 0) end
    mod.expect(body, "string", "mw.fetch's body")
    if #body > MAX_BODY_BYTES then text.fail("a request's body has at most %d KiB", MAX_BODY_BYTES // 1024) end
    if method == "GET" or method == "HEAD" then text.fail("a %s request has no body", method) end
  end
  return { url = url, method = method, headers = check_headers(given.headers or {}), body = body }
end

function mod.server.fetch(given)
  local request, task = check_request(given), tasks.current "mw.fetch"
  last_token = last_token + 1
  local token = last_token
  transaction.defer(function()
    waiting[token] = task
    mod.node("fetch", token, request)
  end)
  local response, failure = coroutine.yield()
  if response then return response end
  return nil, denials.from(failure)
end

--- Resumes the task whose request has ended.
---@param token integer
---@param response mw.WebResponse?
---@param failure mw.Failure?
function mod.entries.fetch_done(token, response, failure)
  local task = waiting[token]
  waiting[token] = nil
  if task then tasks.resume(task, response, failure) end
end
