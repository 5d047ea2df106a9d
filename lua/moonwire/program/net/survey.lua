--- Asks servers for their cards: by broadcast, at a relay, or one by one.
local addresses = require "moonwire.shared.address"
local aside = require "moonwire.program.net.out_of_band"
local loop = require "moonwire.program.base.loop"
local socket = require "moonwire.program.net.socket"
local uv = require "luv"

local PORTS, STEP_MS, RESEND_MS, TRIES, QUERIES_PER_STEP = 10, 20, 400, 3, 8
local MAX_INQUIRIES, MAX_QUERIES_EACH = 2500, 150

---@class mw.Sighting
---@field target mw.Target
---@field source string what `ask` was told
---@field card string? none if it never answered
---@field ping_ms number?

--- The fetching of one card, or of a relay's list, page by page.
---@class mw.Inquiry
---@field kind "query"|"list"
---@field to mw.Sender
---@field room string?
---@field done fun(whole: string?, ping_ms: number?)
---@field data string
---@field edition integer?
---@field ping_ms number?
---@field tries integer of this page
---@field queries integer
---@field sent_ms number

---@class mw.Survey
---@field on_sighting fun(sighting: mw.Sighting)
---@field handle table
---@field timer table
---@field open table<string, mw.Inquiry> by token
---@field started integer
---@field call {token: string, left: integer, sent_ms: number, heard: table<string, true>}? the broadcast
local Survey = {}
Survey.__index, Survey.PORTS = Survey, PORTS

---@return number
local function now_ms() return uv.hrtime() / 1e6 end

---@param on_sighting fun(sighting: mw.Sighting)
---@return mw.Survey
function Survey.new(on_sighting)
  local self = setmetatable({ on_sighting = on_sighting, open = {}, started = 0, timer = uv.new_timer() }, Survey)
  self.handle = socket.open({ host = "0.0.0.0", port = 0 }, loop.guard(function(...) self:receive(...) end))
  self.handle:set_broadcast(true)
  self.timer:start(0, STEP_MS, loop.guard(function() self:step() end))
  return self
end

function Survey:close()
  self.handle:close()
  self.timer:close()
end

---@return boolean
function Survey:is_done() return not next(self.open) and not self.call end

---@param kind "query"|"list"
---@param to mw.Sender
---@param room string?
---@param done fun(whole: string?, ping_ms: number?)
function Survey:inquire(kind, to, room, done)
  self.started = self.started + 1
  if self.started > MAX_INQUIRIES then return end
  self.open[assert(uv.random(8))] =
    { kind = kind, to = to, room = room, done = done, data = "", tries = 0, queries = 0, sent_ms = -math.huge }
end

--- With both a direct address and a relay, it is sighted twice.
---@param target mw.Target
---@param source string
function Survey:ask(target, source)
  local function done(card, ping_ms)
    self.on_sighting { target = target, source = source, card = card, ping_ms = ping_ms }
  end
  for _, address in pairs { target.direct, target.relay } do
    local ok, to = pcall(socket.resolve, address)
    if ok then
      self:inquire("query", to, target.key, done)
    else
      done()
    end
  end
end

---@param relay mw.Address
---@param on_silence fun()
function Survey:ask_relay(relay, on_silence)
  local to = socket.resolve(relay)
  self:inquire("list", to, nil, function(list)
    if not list then return on_silence() end
    for room in list:gmatch(("."):rep(aside.ROOM_BYTES)) do
      local target = { relay = relay, key = room }
      self:inquire("query", to, room, function(card, ping_ms)
        if card then self.on_sighting { target = target, source = "relay", card = card, ping_ms = ping_ms } end
      end)
    end
  end)
end

--- On this machine and each of its networks, at the default port and the next few.
function Survey:ask_around()
  local token = assert(uv.random(8))
  self.call = { token = token, left = 2, sent_ms = -math.huge, heard = {} }
end

function Survey:broadcast()
  local call = self.call
  if not call or now_ms() < call.sent_ms + RESEND_MS then return end
  if call.left == 0 then
    self.call = nil
    return
  end
  call.left, call.sent_ms = call.left - 1, now_ms()
  local query = aside.query("query", call.token, 0):sub(1, aside.QUERY_BYTES)
  for _, interface in ipairs { { broadcast = "127.0.0.1" }, table.unpack(socket.interfaces()) } do
    for port = addresses.DEFAULT_PORT, addresses.DEFAULT_PORT + PORTS - 1 do
      self.handle:try_send(query, interface.broadcast, port)
    end
  end
end

--- Paced, to stay below a relay's limit for one address.
function Survey:step()
  self:broadcast()
  local room, failed = QUERIES_PER_STEP, {}
  for token, inquiry in pairs(self.open) do
    local is_due = now_ms() >= inquiry.sent_ms + RESEND_MS
    if is_due and (inquiry.tries == TRIES or inquiry.queries == MAX_QUERIES_EACH) then
      self.open[token], failed[#failed + 1] = nil, inquiry
    elseif is_due and room > 0 then
      room, inquiry.tries, inquiry.queries, inquiry.sent_ms = room - 1, inquiry.tries + 1, inquiry.queries + 1, now_ms()
      self.handle:try_send(
        aside.query(inquiry.kind, token, #inquiry.data, inquiry.room),
        inquiry.to.ip,
        inquiry.to.port
      )
    end
  end
  for _, inquiry in ipairs(failed) do
    inquiry.done()
  end
end

--- A server that answers the broadcast is then asked by itself.
---@param from mw.Sender
function Survey:meet(from)
  local heard, name = self.call.heard, from.ip .. ":" .. from.port
  if heard[name] or self.started >= MAX_INQUIRIES then return end
  heard[name] = true
  self:ask({ direct = { host = from.ip, port = from.port } }, "lan")
end

---@param datagram string
---@param from mw.Sender
function Survey:receive(datagram, from)
  local page = aside.read(datagram)
  if not page or page.kind ~= "page" then return end
  if self.call and page.token == self.call.token then return self:meet(from) end
  local inquiry = self.open[page.token]
  if not inquiry or page.offset ~= math.min(#inquiry.data, page.size) then return end
  inquiry.ping_ms = math.min(inquiry.ping_ms or math.huge, now_ms() - inquiry.sent_ms)
  local is_torn = inquiry.data ~= "" and inquiry.edition ~= page.edition
  inquiry.data, inquiry.edition = is_torn and "" or inquiry.data .. page.part, page.edition
  inquiry.tries, inquiry.sent_ms = 0, now_ms() - RESEND_MS + 2 * STEP_MS
  if is_torn or #inquiry.data < page.size then return end
  self.open[page.token] = nil
  inquiry.done(inquiry.data, inquiry.ping_ms)
end

return Survey
