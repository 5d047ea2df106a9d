--- Stands in for the network in the harness. Each hop of a web request becomes a notice, which the harness answers.
local rules = require "moonwire.node.server.web.rules"
local time = require "moonwire.sys.time"

---@class mw.WebStub
---@field outbox mw.Outbox
---@field open table<integer, table> the exchanges that have no answer yet, by number
---@field last_number integer
local Stub = {}
Stub.__index = Stub

---@param outbox mw.Outbox
---@return mw.WebStub
function Stub.new(outbox) return setmetatable({ outbox = outbox, open = {}, last_number = 0 }, Stub) end

---@param mod string
---@param hop mw.Hop
---@return mw.HttpExchange
function Stub:start(mod, hop)
  self.last_number = self.last_number + 1
  local number, exchange = self.last_number, { due_s = math.huge }
  local request = { mod = mod, url = hop.url.text, method = hop.method, headers = hop.headers, body = hop.body }
  self.outbox:push { type = "fetch", number = number, request = request }
  self.open[number] = exchange

  function exchange.result() return time.realtime() >= exchange.due_s and exchange.answer or nil end

  function exchange.close() self.open[number] = nil end

  return exchange
end

--- Takes the harness's answer, and applies the limits that core/os/http.c applies to a real one.
---@param number integer
---@param result mw.HttpResult|{delay: number?}
function Stub:answer(number, result)
  local exchange = self.open[number]
  if not exchange then return end
  local is_large = #(result.body or "") > rules.MAX_BODY_BYTES or #(result.headers or "") > rules.MAX_HEADER_BYTES
  exchange.answer = is_large and { outcome = "too_large" } or result
  exchange.due_s = time.realtime() + (result.delay or 0)
end

return Stub
