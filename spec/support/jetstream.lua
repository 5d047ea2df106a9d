--- A stand-in for one stream of a NATS 2.9 cluster, with its flaw: a key's revision is checked when a write arrives,
--- and the stream's only when it is applied, some time later. What happens next is chosen at random.
local crypto = require "moonwire.crypto"
local json = require "dkjson"

local Store = {}
Store.__index = Store

--- `loss` is the share of writes, and of their answers, that vanish.
function Store.new(loss, race_error)
  local self = { loss = loss or 0, revision = 0, by_subject = {}, log = {}, clients = {}, woken = {} }
  self.race_error, self.most_in_log, self.fillers = race_error, 0, 0
  return setmetatable(self, Store)
end

local function refusal(self, revision)
  return {
    error = self.race_error or { code = 400, err_code = 10071, description = "wrong last sequence: " .. revision },
  }
end

local function resume(thread, ...) assert(coroutine.resume(thread, ...)) end

local function answer(self, request, ...)
  local results = table.pack(...)
  if request.stream_revision and math.random() < self.loss then results = { n = 0 } end
  table.insert(request.client.answers, function() resume(request.thread, table.unpack(results, 1, results.n)) end)
end

local function arrive(self, request)
  local subject = request.subject:find "MSG.GET" and json.decode(request.data).last_by_subj
  if subject then
    local message = subject == ">" and self.last or self.by_subject[subject]
    return answer(self, request, { message = message })
  end
  local current = self.by_subject[request.subject] or { seq = 0 }
  if math.random() < self.loss then return answer(self, request) end
  if request.revision and request.revision ~= current.seq then
    return answer(self, request, refusal(self, current.seq))
  end
  table.insert(self.log, request)
  self.most_in_log = math.max(self.most_in_log, #self.log)
end

local function apply(self, request)
  if request.stream_revision ~= self.revision then return answer(self, request, refusal(self, self.revision)) end
  self.revision = self.revision + 1
  self.last = { seq = self.revision, subject = request.subject, data = crypto.base64(request.data) }
  self.by_subject[request.subject] = self.last
  if request.subject:find "filler$" then self.fillers = self.fillers + 1 end
  answer(self, request, { seq = self.revision })
end

--- Returns one server's connection, with the methods of mw.JetStream. Set its `is_dead` to end that server.
function Store:connect()
  local client = { requests = {}, answers = {} }
  function client.deadline() return math.huge end
  function client.fail(_, reason) error({ reason = reason }, 0) end
  function client.wake_soon(_, thread)
    table.insert(client.answers, function() resume(thread) end)
  end
  function client.wait()
    client:wake_soon((coroutine.running()))
    coroutine.yield()
  end
  client.back_off = client.wait
  function client.request(_, subject, data, stream_revision, revision)
    local request = { subject = subject, data = data, stream_revision = stream_revision, revision = revision }
    request.client, request.thread = client, coroutine.running()
    table.insert(client.requests, request)
    return coroutine.yield()
  end
  function client.retry(_, _, _, ...) return (client:request(...)) end
  table.insert(self.clients, client)
  return client
end

--- Lets one thing happen. Returns false if nothing is left to.
function Store:step()
  local choices = {}
  choices[1] = self.log[1] and function() apply(self, table.remove(self.log, 1)) end
  for _, client in ipairs(self.clients) do
    if client.requests[1] and not client.is_dead then
      table.insert(choices, function() arrive(self, table.remove(client.requests, 1)) end)
    end
    if client.answers[1] and not client.is_dead then
      table.insert(choices, function() table.remove(client.answers, 1)() end)
    end
  end
  if choices[1] then choices[math.random(#choices)]() end
  return choices[1] ~= nil
end

return Store
