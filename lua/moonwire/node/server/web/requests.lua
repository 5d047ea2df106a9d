--- The web requests of `mw.fetch`, from a script's commit until its task has the response. A request waits for the disk
--- and for its turn, and then makes one hop after another. Each hop runs on a thread, which the tick only looks at.
local Stub = require "moonwire.node.server.web.stub"
local disk = require "moonwire.sys.disk"
local http = require "moonwire.sys.http"
local rules = require "moonwire.node.server.web.rules"
local time = require "moonwire.sys.time"
local token_bucket = require "moonwire.node.base.token_bucket"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"

local TIMEOUT_S = 30

--- For each mod.
local REQUESTS_PER_S, REQUEST_BURST, MAX_UNDER_WAY, MAX_UNFINISHED, MAX_WARNINGS = 5, 100, 8, 64, 16

---@class mw.PendingRequest
---@field mod mw.Generation whose task waits
---@field token integer
---@field request mw.WebRequest?
---@field deadline_s number
---@field commit integer? it is not sent before this one is synced
---@field hop mw.Hop?
---@field exchange mw.HttpExchange? while a hop is under way
---@field failure mw.Failure? if it was refused at once

---@class mw.WebQuota one mod's share, which outlasts its reloads
---@field may_request fun(): boolean
---@field unfinished integer
---@field under_way integer
---@field warned table<string|integer, any> the denials that were logged, as a list and as a set

---@class mw.WebRequests
---@field outbox mw.Outbox
---@field running mw.Running
---@field saving mw.Saving
---@field stub mw.WebStub?
---@field hosts table<string, string[]> the config's entries, by mod
---@field pending mw.PendingRequest[] oldest first
---@field quotas table<string, mw.WebQuota> by mod
local WebRequests = {}
WebRequests.__index = WebRequests

---@param server mw.Server
---@param is_stubbed boolean?
---@return mw.WebRequests
function WebRequests.new(server, is_stubbed)
  return setmetatable({
    outbox = server.outbox,
    running = server.running,
    saving = server.saving,
    stub = is_stubbed and Stub.new(server.outbox) or nil,
    hosts = {},
    pending = {},
    quotas = {},
  }, WebRequests)
end

--- Applies the config's `fetch` to every hop that has not begun.
---@param hosts table<string, string[]>?
function WebRequests:configure(hosts)
  self.hosts = hosts or {}
  for _, quota in pairs(self.quotas) do
    quota.warned = {}
  end
end

--- Takes a request whose transaction has committed.
---@param name string the mod
---@param token integer
---@param request mw.WebRequest
function WebRequests:add(name, token, request)
  self.quotas[name] = self.quotas[name]
    or { may_request = token_bucket(REQUESTS_PER_S, REQUEST_BURST), unfinished = 0, under_way = 0, warned = {} }
  local quota = self.quotas[name]
  local pending = { mod = self.running:newest(name), token = token, deadline_s = time.realtime() + TIMEOUT_S }
  if quota.unfinished == MAX_UNFINISHED then
    pending.failure = { reason = "busy", text = ("A mod has at most %d unfinished requests."):format(MAX_UNFINISHED) }
  elseif not quota.may_request() then
    pending.failure = { reason = "busy", text = ("A mod makes at most %d requests a second."):format(REQUESTS_PER_S) }
  else
    pending.request = request
  end
  table.insert(self.pending, pending)
  if pending.request then quota.unfinished = quota.unfinished + 1 end
end

---@param self mw.WebRequests
---@param pending mw.PendingRequest
---@return mw.Failure?
local function begin_hop(self, pending)
  local name, hop = pending.mod.name, assert(pending.hop)
  local addresses, failure = rules.admit(name, self.hosts[name] or {}, hop)
  if not addresses then return failure end
  local lines = {}
  for header, value in pairs(hop.headers) do
    lines[#lines + 1] = value:find "%S" and ("%s: %s"):format(header, value) or header .. ";" -- libcurl's empty header
  end
  pending.exchange = self.stub and self.stub:start(name, hop)
    or http.start(
      hop.url.text,
      hop.method,
      table.concat(lines, "\n"),
      hop.body,
      addresses,
      TIMEOUT_S * 1000,
      rules.MAX_HEADER_BYTES,
      rules.MAX_BODY_BYTES
    )
  self.quotas[name].under_way = self.quotas[name].under_way + 1
end

---@param self mw.WebRequests
---@param pending mw.PendingRequest
local function end_hop(self, pending)
  if not pending.exchange then return end
  local quota = self.quotas[pending.mod.name]
  pending.exchange:close()
  pending.exchange, quota.under_way = nil, quota.under_way - 1
end

--- Begins a request's first hop, unless it must still wait. A script may reveal a saved write through any variable, so
--- the request waits for every write that was made before it.
---@param self mw.WebRequests
---@param pending mw.PendingRequest
---@return mw.Failure?
local function begin_if_ready(self, pending)
  pending.commit = pending.commit or select(2, disk.commits())
  local is_loaded = http.load(self.stub ~= nil)
  if is_loaded == false then
    return { reason = "unavailable", text = "This server cannot make web requests; install libcurl4, 7.85 or newer." }
  end
  if not is_loaded or not self.saving:is_synced(pending.commit) then return end
  if self.quotas[pending.mod.name].under_way == MAX_UNDER_WAY then return end
  local failure
  pending.hop, failure = rules.first_hop(assert(pending.request))
  return failure or begin_hop(self, pending)
end

--- Moves a request on as far as it can go now. Returns nothing if it has not ended.
---@param self mw.WebRequests
---@param pending mw.PendingRequest
---@return mw.WebResponse?
---@return mw.Failure?
local function advance(self, pending)
  if pending.failure then return nil, pending.failure end
  local hop, result = pending.hop, pending.exchange and pending.exchange:result()
  if not result and time.realtime() >= pending.deadline_s then
    local sentence = hop and hop.url.host .. " did not answer within %d s."
      or "The request could not be sent within %d s."
    return nil, { reason = "timeout", text = sentence:format(TIMEOUT_S) }
  end
  if not hop then return nil, begin_if_ready(self, pending) end
  if not result then return end
  end_hop(self, pending)
  local response, failure = rules.response(pending.mod.name, hop, result)
  if not response then return nil, failure end
  pending.hop, failure = rules.redirect(hop, response)
  if pending.hop then return nil, begin_hop(self, pending) end
  return not failure and response or nil, failure
end

--- Logs a failure that only the operator can mend, once, since a script may ignore it.
---@param self mw.WebRequests
---@param name string
---@param failure mw.Failure
local function warn(self, name, failure)
  local warned = self.quotas[name].warned
  if failure.reason ~= "forbidden" and failure.reason ~= "unavailable" then return end
  if warned[failure.text] or #warned == MAX_WARNINGS then return end
  warned[failure.text], warned[#warned + 1] = true, failure.text
  self.outbox:log("warn", name, failure.text)
end

--- Gives a request's outcome to its task, unless a reload or an unload has ended that.
---@param self mw.WebRequests
---@param pending mw.PendingRequest
---@param response mw.WebResponse?
---@param failure mw.Failure?
local function deliver(self, pending, response, failure)
  local mod = pending.mod
  if failure then warn(self, mod.name, failure) end
  if self.running.by_name[mod.name] ~= mod then return end
  transaction.resume_after(0)
  if pcall(vms.call, mod.slot, "fetch_done", pending.token, response, failure) then return end
  failure = { reason = "too_large", text = "The response does not fit in the mod's memory." }
  local ok, problem = pcall(vms.call, mod.slot, "fetch_done", pending.token, nil, failure)
  if not ok then self.outbox:log("error", mod.name, "a task could not be given its response: " .. problem) end
end

--- Moves every request on. Those that the resumed tasks add wait for the next tick.
function WebRequests:tick()
  local list, index = self.pending, 1
  if list[1] then time.stay_awake() end
  for _ = 1, #list do
    local pending = list[index]
    local ok, response, failure = pcall(advance, self, pending)
    if not ok then
      response, failure = nil, { reason = "error", text = ("The request failed: %s."):format(response) }
    end
    if response or failure then
      table.remove(list, index)
      end_hop(self, pending)
      local quota = self.quotas[pending.mod.name]
      if pending.request then quota.unfinished = quota.unfinished - 1 end
      deliver(self, pending, response, failure)
      if self.pending ~= list then return end -- the task has stopped the server
    else
      index = index + 1
    end
  end
end

--- Gives up every request, because the server stops. It does not wait for their threads.
function WebRequests:abandon()
  local count = #self.pending
  for _, pending in ipairs(self.pending) do
    end_hop(self, pending)
  end
  self.pending, self.quotas = {}, {}
  if count > 0 then self.outbox:log("warn", nil, ("unfinished web requests that were given up: %d"):format(count)) end
end

return WebRequests
