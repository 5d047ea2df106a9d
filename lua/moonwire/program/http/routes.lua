--- What the web server answers.
---
--- The page holds no data. Its script sends the token in a header, which no other site can make a browser add, and
--- there are no cookies. So a request from another site, or from a rebound name, has no authority.
local address = require "moonwire.shared.address"
local json = require "moonwire.program.base.json"
local loop = require "moonwire.program.base.loop"
local metrics = require "moonwire.program.http.metrics"
local refusal = require "moonwire.shared.refusal"
local uv = require "luv"

local HISTORY_S, FRESH_MS, MAX_NAME_BYTES = 300, 200, 200

--- Commands that wait for the disk. A request whose client has gone is forgotten once this many have followed it.
local MAX_WAITING = 64

local FILES = {
  ["/"] = { "text/html", "moonwire.program.http.page.index.html" },
  ["/dashboard.js"] = { "text/javascript", "moonwire.program.http.page.dashboard.js" },
  ["/dashboard.css"] = { "text/css", "moonwire.program.http.page.dashboard.css" },
}

---@param status integer
---@param kind string
---@param body string
---@return integer status
---@return table<string, string> headers
---@return string body
local function respond(status, kind, body)
  return status,
    {
      ["Content-Type"] = kind .. "; charset=utf-8",
      ["Cache-Control"] = "no-store",
      ["Content-Security-Policy"] = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        .. "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
      ["X-Content-Type-Options"] = "nosniff",
      ["Referrer-Policy"] = "no-referrer",
      ["WWW-Authenticate"] = status == 401 and "Bearer" or nil,
    },
    body
end

---@param status integer
---@param message string
local function refuse(status, message)
  return respond(status, "application/json", json.encode { ok = false, error = message })
end

--- Compares in constant time, so that the time of an answer reveals nothing about the token.
---@param given string
---@param secret string
---@return boolean
local function matches(given, secret)
  local difference = #given ~ #secret
  for index = 1, #secret do
    difference = difference | (given:byte(index) or 0) ~ secret:byte(index)
  end
  return difference == 0
end

--- Samples the status once a second, and keeps the last HISTORY_S points of each line of the dashboard's plots.
---@param node mw.CoreNode
---@return table<string, number[]>
local function record_history(node)
  local history, last, last_ms = {}, node:call "status", uv.now()
  local function sample()
    local now, seconds = node:call "status", math.max(1, uv.now() - last_ms) / 1000
    local point = { tick_ms = now.tick_ms, worst_tick_ms = now.worst_tick_ms, players = now.players }
    for _, name in ipairs { "bytes_in", "bytes_out" } do
      point[name] = math.floor((now[name] - last[name]) / seconds)
    end
    for name, value in pairs(point) do
      history[name] = history[name] or {}
      table.insert(history[name], value)
      if #history[name] > HISTORY_S then table.remove(history[name], 1) end
    end
    last, last_ms = now, uv.now()
  end
  uv.new_timer():start(0, 1000, loop.guard(sample))
  return history
end

--- Caches an answer for FRESH_MS, so that many requests at once cost no more than one.
---@param make fun(key: string): string
---@return fun(key: string): string
local function cached(make)
  local body, made_for, stale_ms
  return function(key)
    if made_for ~= key or uv.now() >= stale_ms then
      body, made_for, stale_ms = make(key), key, uv.now() + FRESH_MS
    end
    return body
  end
end

--- The `ctl` commands whose declarations offer them to the dashboard.
---@param node mw.CoreNode
---@return table<string, string> names by route
local function list_commands(node)
  local commands = {}
  for _, command in ipairs(node:call "ctl_commands") do
    if command.dashboard then commands["/api/" .. command.name] = command.name end
  end
  return commands
end

--- Makes the function that runs the dashboard's commands. It answers each once what the command did is on the disk.
---@param node mw.CoreNode
---@return fun(command: string, name: string, from: string, pending: integer): integer, table?, string?
local function make_command_runner(node)
  local waiting, last_number = {}, 0 ---@type table<integer, {answer: mw.Answer, ticket: mw.Ticket?}>, integer
  return function(command, name, from, pending)
    if pending == 0 then
      local answer, ticket = node:call("begin_ctl", { command, name }, ("the dashboard at %s"):format(from))
      last_number, pending = last_number + 1, last_number + 1
      waiting[pending], waiting[pending - MAX_WAITING] = { answer = answer, ticket = ticket }, nil
    end
    local work = waiting[pending]
    if not work then return refuse(503, "too many commands are waiting for the disk") end
    local rest, problem = node:call("check_ticket", work.ticket)
    work.ticket = rest
    if rest then return pending end
    waiting[pending] = nil
    local answer = problem and refusal(problem) or work.answer
    answer.data.ok, answer.data.text = answer.ok, answer.text
    return respond(answer.ok and 200 or 409, "application/json", json.encode(answer.data))
  end
end

---@param node mw.CoreNode
---@param token string
---@return mw.HttpHandler
return function(node, token)
  local history, commands = record_history(node), list_commands(node)
  local run_command = make_command_runner(node)
  local get_metrics = cached(function() return metrics(node:call("overview", false)) end)
  local get_state = cached(function(part)
    local state = node:call("overview", true, part ~= "" and part or nil)
    state.history, state.tick_times = history, nil
    return json.encode(state)
  end)

  return function(request)
    local method, path, name = request.method, request.path, request.name
    local is_api, known =
      commands[path] or path == "/api/state", FILES[path] or path == "/metrics" or path == "/healthz"
    if not is_api and not known then return refuse(404, "there is no such page") end
    if (method == "HEAD" and "GET" or method) ~= (commands[path] and "POST" or "GET") then
      return refuse(405, ("this takes %s"):format(commands[path] and "POST" or "GET"))
    end
    if FILES[path] then return respond(200, FILES[path][1], (require(FILES[path][2]))) end
    if loop.is_stopping() then return respond(503, "text/plain", "stopping\n") end
    if path == "/healthz" then return respond(200, "text/plain", "ok\n") end
    if path == "/metrics" then return respond(200, "text/plain; version=0.0.4", get_metrics "") end

    if not matches(request.headers.authorization or "", "Bearer " .. token) then
      return refuse(401, 'this needs the token; "moonwire ctl dashboard" prints it')
    end
    if #(name or "") > MAX_NAME_BYTES then return refuse(400, "that name is too long") end
    if not commands[path] then return respond(200, "application/json", get_state(name or "")) end
    if not name or name:find "^%-%-" then return refuse(400, "this needs ?name=, with a mod or a player") end
    return run_command(commands[path], name, assert(address.parse(request.from)).host, request.pending)
  end
end
