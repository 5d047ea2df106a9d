--- What the dashboard and the metrics show of a server, made at most a few times a second however many ask.
local json = require "moonwire.program.base.json"
local loop = require "moonwire.program.base.loop"
local metrics = require "moonwire.program.http.metrics"
local uv = require "luv"

local HISTORY_S, FRESH_MS = 300, 200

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
  local timer = uv.new_timer()
  timer:start(0, 1000, loop.guard(sample))
  loop.at_reset(function() timer:close() end)
  return history
end

---@class mw.DashboardState
---@field server mw.ServerProcess
---@field history table<string, number[]>
---@field started_ms integer
---@field cache table<string, {key: string, body: string, stale_ms: integer}>
local State = {}
State.__index = State

--- The server's own clock, by which a request says when it is too late to run.
---@return integer milliseconds since 1970
function State.now_ms()
  local seconds, microseconds = uv.gettimeofday()
  return seconds * 1000 + microseconds // 1000
end

---@param server mw.ServerProcess
---@return mw.DashboardState
function State.new(server)
  local self = { server = server, history = record_history(server.node), started_ms = State.now_ms(), cache = {} }
  return setmetatable(self, State)
end

--- Drops what was cached, so that a page sees the effect of its command.
function State:outdate() self.cache = {} end

---@param self mw.DashboardState
---@param name string
---@param key string
---@param make fun(): string
---@return string
local function cached(self, name, key, make)
  local last = self.cache[name]
  if not last or last.key ~= key or uv.now() >= last.stale_ms then
    self.cache[name] = { key = key, body = make(), stale_ms = uv.now() + FRESH_MS }
  end
  return self.cache[name].body
end

---@return string
function State:metrics()
  return cached(self, "metrics", "", function() return metrics(self.server.node:call("overview", false)) end)
end

--- A moderator is shown only the players.
---@param part string of the names of the players to list
---@param moderator string?
---@return string json
function State:describe(part, moderator)
  return cached(self, "state " .. (moderator or ""), part, function()
    local state = self.server.node:call("overview", true, part ~= "" and part or nil)
    local status, backups = state.status, self.server.operator.backups
    if moderator then
      status = { name = status.name, players = status.players, max_players = status.max_players }
      state = { status = status, players = state.players, moderator = moderator }
    else
      state.history, state.tick_times = self.history, nil
      state.backups = { next_at = backups:next_at(), failure = backups.failure }
    end
    state.now_ms, state.started_ms = State.now_ms(), self.started_ms
    return json.encode(state)
  end)
end

return State
