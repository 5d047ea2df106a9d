--- What the web server answers.
---
--- The page holds no data. Its script sends the token in a header, which no other site can make a browser add, and
--- there are no cookies. So a request from another site, or from a rebound name, has no authority.
local State = require "moonwire.program.http.state"
local address = require "moonwire.shared.address"
local commands = require "moonwire.program.http.commands"
local json = require "moonwire.program.base.json"
local loop = require "moonwire.program.base.loop"
local moderators = require "moonwire.shared.moderators"
local response = require "moonwire.program.http.response"
local text = require "moonwire.text"
local uv = require "luv"

local MAX_NAME_BYTES, MAX_NESTING = 200, 16

--- Commands that have not been answered. One whose client has gone is forgotten once this many have followed it.
local MAX_WAITING = 4096

--- How long the address of a download works. A browser cannot send a header with one, so the address is the secret.
local DOWNLOAD_MS = 30000

--- A request's `pending` while its body is being read. Higher ones number the commands.
local READING = 1

local KINDS = { html = "text/html", js = "text/javascript", css = "text/css" }
local OWN_ROUTES = text.word_set "state console log download"

---@class mw.Routes
---@field server mw.ServerProcess
---@field state mw.DashboardState
---@field waiting table<integer, {answer: mw.Answer?}> by number
---@field last_number integer
---@field downloads table<string, {path: string, ends_ms: integer}> by their secret

--- Finds a file of the page, all of which are compiled into the program.
---@param path string
---@return string? kind
---@return string? contents
local function find_file(path)
  local name, ending = (path == "/" and "/index.html" or path):match "^/([%l_]+)%.(%l+)$"
  if not KINDS[ending] then return nil end
  local is_found, contents = pcall(require, ("moonwire.program.http.page.%s.%s"):format(name, ending))
  if is_found then return KINDS[ending], contents end
end

---@param self mw.Routes
---@param name any
---@param who string
local function offer_download(self, name, who)
  local backups = self.server.operator.backups
  local is_found, path = pcall(backups.path_of, backups, name)
  if not is_found then return response.refusal(409, path) end
  self.server.node:call("audit", who, "download " .. name)
  for secret, download in pairs(self.downloads) do
    self.downloads[secret] = uv.now() < download.ends_ms and download or nil
  end
  local secret = text.hex(assert(uv.random(32)))
  self.downloads[secret] = { path = path, ends_ms = uv.now() + DOWNLOAD_MS }
  return response.json(200, { ok = true, url = "download/" .. secret })
end

---@param self mw.Routes
---@param secret string
local function send_download(self, secret)
  local download = self.downloads[secret]
  self.downloads[secret] = nil
  if not download or uv.now() >= download.ends_ms then return response.refusal(404, "that download has lapsed") end
  local status, headers = response.of(200, "application/octet-stream")
  headers["Content-Disposition"] = ('attachment; filename="%s"'):format(download.path:match "[^/]*$")
  return status, headers, nil, download.path
end

--- Answers a command once it has ended.
---@param self mw.Routes
---@param number integer
local function answer_command(self, number)
  local work = self.waiting[number]
  if not work then return response.refusal(503, "too many commands are waiting") end
  local answer = work.answer
  if not answer then return number end
  self.waiting[number] = nil
  answer.data.ok, answer.data.text = answer.ok, answer.text
  return response.json(answer.ok and 200 or 409, answer.data)
end

---@param self mw.Routes
---@param words string[]
---@param who string
---@param expected table?
local function start_command(self, words, who, expected)
  local number, work, operator = self.last_number + 1, {}, self.server.operator
  self.last_number, self.waiting[number], self.waiting[number - MAX_WAITING] = number, work, nil
  operator:run(words, who, function(answer)
    work.answer = answer
    if (operator.commands[words[1]] or { acts = true }).acts then self.state:outdate() end
  end, expected)
  return answer_command(self, number)
end

--- The parser of JSON recurses, so a body with more brackets than any request needs is not given to it.
---@param bytes string
---@return table?
local function read_body(bytes)
  local depth = 0
  for bracket in bytes:gsub("\\.", ""):gsub('"[^"]*"', ""):gmatch "[][{}]" do
    depth = depth + (bracket:find "[[{]" and 1 or -1)
    if depth > MAX_NESTING then return nil end
  end
  local ok, body = pcall(json.decode, bytes:find "%S" and text.without_bom(bytes) or "{}")
  return ok and type(body) == "table" and body or nil
end

--- Answers a request under /api that has a valid token.
---@param self mw.Routes
---@param request mw.HttpRequest
---@param route string
---@param moderator string?
local function answer_api(self, request, route, moderator)
  if #(request.name or "") > MAX_NAME_BYTES then return response.refusal(400, "that name is too long") end
  if route == "state" then
    return response.of(200, "application/json", self.state:describe(request.name or "", moderator))
  end
  if moderator and OWN_ROUTES[route] then return response.refusal(403, "a moderator's token does not allow that") end
  if request.pending == 0 then return READING end
  if not request.body then return response.refusal(413, "a body has at most 64 KiB") end
  local body, host = read_body(request.body), assert(address.parse(request.from)).host
  if not body then return response.refusal(400, "the body is not a JSON object") end
  local who = moderator and moderators.label(moderator, host) or "the dashboard at " .. host
  if route == "download" then return offer_download(self, body.name, who) end
  if route == "log" then
    return response.json(
      200,
      { ok = true, lines = assert(self.server.recent_log):after(math.tointeger(body.after) or 0) }
    )
  end
  local words, status, problem = commands.read(self.server.operator, route, request.name, body, moderator)
  if not words then return response.refusal(assert(status), assert(problem)) end
  return start_command(self, words, who, not moderator and body.expect or nil)
end

---@param server mw.ServerProcess
---@return mw.HttpHandler
return function(server)
  local self = { server = server, state = State.new(server), waiting = {}, last_number = READING, downloads = {} }
  return function(request)
    if request.pending > READING then return answer_command(self, request.pending) end
    local method, path = request.method == "HEAD" and "GET" or request.method, request.path
    local route, secret, kind, contents = path:match "^/api/(.+)$", path:match "^/download/(%x+)$", find_file(path)
    local is_api = OWN_ROUTES[route] or server.operator.commands[route]
    if not (is_api or secret or kind or path == "/metrics" or path == "/healthz") then
      return response.refusal(404, "there is no such page")
    end
    local wanted = is_api and route ~= "state" and "POST" or "GET"
    if method ~= wanted then return response.refusal(405, "this takes " .. wanted) end
    if kind then return response.of(200, kind, contents) end
    if loop.is_stopping() then return response.of(503, "text/plain", "stopping\n") end
    if path == "/healthz" then return response.of(200, "text/plain", "ok\n") end
    if path == "/metrics" then return response.of(200, "text/plain; version=0.0.4", self.state:metrics()) end
    if secret then return send_download(self, secret) end
    local is_valid, moderator =
      assert(server.tokens):identify((request.headers.authorization or ""):match "^Bearer (.*)" or "")
    if not is_valid then
      return response.refusal(
        401,
        'this needs a token that is in force; "moonwire ctl dashboard" prints the operator\'s'
      )
    end
    return answer_api(self, request, route, moderator)
  end
end
