--- Asks servers for their listings: by broadcast, at a relay, or one by one.
local address = require "moonwire.shared.address"
local loop = require "moonwire.program.base.loop"
local out_of_band = require "moonwire.program.net.out_of_band"
local socket = require "moonwire.program.net.socket"
local uv = require "luv"

local PORTS, STEP_MS, RESEND_MS, TRIES, QUERIES_PER_STEP = 10, 20, 400, 3, 8
local MAX_INQUIRIES, MAX_QUERIES_EACH = 2500, 150

---@class mw.Sighting
---@field target mw.Target
---@field source string what `ask` was told
---@field listing string? none if it never answered
---@field ping_ms number?

--- The fetching of one listing, or of a relay's list, page by page.
---@class mw.Inquiry
---@field kind "query"|"list"
---@field to mw.Sender[] all the addresses of a name, and then the one that answered
---@field room string?
---@field done fun(whole: string?, ping_ms: number?, answered: mw.Sender[]?)
---@field data string
---@field edition integer?
---@field ping_ms number?
---@field tries integer of this page
---@field queries integer
---@field sent_ms number

---@class mw.Survey
---@field on_sighting fun(sighting: mw.Sighting)
---@field socket mw.Socket
---@field timer table
---@field open table<string, mw.Inquiry> by token
---@field started integer
---@field resolving integer how many names are being looked up
---@field closed boolean?
---@field search {token: string, left: integer, sent_ms: number, heard: table<string, true>}? the broadcast
local Survey = {}
Survey.__index, Survey.PORTS = Survey, PORTS

---@return number
local function now_ms() return uv.hrtime() / 1e6 end

---@param on_sighting fun(sighting: mw.Sighting)
---@return mw.Survey
function Survey.new(on_sighting)
  local self =
    setmetatable({ on_sighting = on_sighting, open = {}, started = 0, resolving = 0, timer = uv.new_timer() }, Survey)
  self.socket = socket.open({ host = "0.0.0.0", port = 0 }, loop.guard(function(...) self:receive(...) end))
  self.timer:start(0, STEP_MS, loop.guard(function() self:step() end))
  return self
end

function Survey:close()
  self.closed = true
  self.socket:close()
  self.timer:close()
end

---@return boolean
function Survey:is_done() return not next(self.open) and not self.search and self.resolving == 0 end

---@param kind "query"|"list"
---@param to mw.Sender[]
---@param room string?
---@param done fun(whole: string?, ping_ms: number?, answered: mw.Sender[]?)
function Survey:inquire(kind, to, room, done)
  self.started = self.started + 1
  if self.started > MAX_INQUIRIES then return end
  self.open[assert(uv.random(8))] =
    { kind = kind, to = to, room = room, done = done, data = "", tries = 0, queries = 0, sent_ms = -math.huge }
end

---@param where mw.Address
---@param done fun(found: mw.Sender[])
function Survey:resolve(where, done)
  self.resolving = self.resolving + 1
  socket.resolve(
    where,
    loop.guard(function(found)
      self.resolving = self.resolving - 1
      if not self.closed then done(found) end
    end)
  )
end

--- Asks one server. A target that has both a direct address and a relay is reported twice.
---@param target mw.Target
---@param source string
function Survey:ask(target, source)
  local function done(listing, ping_ms)
    self.on_sighting { target = target, source = source, listing = listing, ping_ms = ping_ms }
  end
  for _, where in pairs { target.direct, target.relay } do
    self:resolve(where, function(found)
      if not found[1] then return done() end
      self:inquire("query", found, target.key, done)
    end)
  end
end

--- Asks a relay for its list, and then asks each server on it.
---@param relay mw.Address
---@param on_problem fun(problem: string)
function Survey:ask_relay(relay, on_problem)
  local function ask_rooms(list, _, answered)
    if not list then return on_problem("no answer from the relay " .. address.show(relay)) end
    for room in list:gmatch(("."):rep(out_of_band.ROOM_BYTES)) do
      local target = { relay = relay, key = room }
      self:inquire("query", answered, room, function(listing, ping_ms)
        if not listing then return end
        self.on_sighting { target = target, source = "relay", listing = listing, ping_ms = ping_ms }
      end)
    end
  end
  self:resolve(relay, function(found)
    if not found[1] then return on_problem(("cannot use the relay: %s has no address"):format(relay.host)) end
    self:inquire("list", found, nil, ask_rooms)
  end)
end

--- Broadcasts a query on this machine and on each of its networks, at the default port and the next few.
function Survey:ask_around()
  local token = assert(uv.random(8))
  self.search = { token = token, left = 2, sent_ms = -math.huge, heard = {} }
end

function Survey:broadcast()
  local search = self.search
  if not search or now_ms() < search.sent_ms + RESEND_MS then return end
  if search.left == 0 then
    self.search = nil
    return
  end
  search.left, search.sent_ms = search.left - 1, now_ms()
  local query = out_of_band.query("query", search.token, 0):sub(1, out_of_band.QUERY_BYTES)
  local interfaces = { { broadcast = "127.0.0.1" }, { broadcast = "::1" }, table.unpack(socket.interfaces()) }
  for _, interface in ipairs(interfaces) do
    for port = address.DEFAULT_PORT, address.DEFAULT_PORT + PORTS - 1 do
      self.socket:send(query, { ip = interface.broadcast, port = port })
    end
  end
end

--- Sends the queries that are due. They are paced, to stay below a relay's limit for one address.
function Survey:step()
  self:broadcast()
  local room, failed = QUERIES_PER_STEP, {}
  for token, inquiry in pairs(self.open) do
    local is_due = now_ms() >= inquiry.sent_ms + RESEND_MS
    if is_due and (inquiry.tries == TRIES or inquiry.queries == MAX_QUERIES_EACH) then
      self.open[token], failed[#failed + 1] = nil, inquiry
    elseif is_due and room > 0 then
      room, inquiry.tries, inquiry.queries, inquiry.sent_ms = room - 1, inquiry.tries + 1, inquiry.queries + 1, now_ms()
      for _, to in ipairs(inquiry.to) do
        self.socket:send(out_of_band.query(inquiry.kind, token, #inquiry.data, inquiry.room), to)
      end
    end
  end
  for _, inquiry in ipairs(failed) do
    inquiry.done()
  end
end

--- A server that answers the broadcast is then asked directly.
---@param from mw.Sender
function Survey:meet(from)
  local heard, name = self.search.heard, from.ip .. ":" .. from.port
  if heard[name] or self.started >= MAX_INQUIRIES then return end
  heard[name] = true
  self:ask({ direct = { host = from.ip, port = from.port } }, "lan")
end

---@param datagram string
---@param from mw.Sender
function Survey:receive(datagram, from)
  local page = out_of_band.read(datagram)
  if not page or page.kind ~= "page" then return end
  if self.search and page.token == self.search.token then return self:meet(from) end
  local inquiry = self.open[page.token]
  if not inquiry or page.offset ~= math.min(#inquiry.data, page.size) then return end
  inquiry.to = { from }
  inquiry.ping_ms = math.min(inquiry.ping_ms or math.huge, now_ms() - inquiry.sent_ms)
  local is_torn = inquiry.data ~= "" and inquiry.edition ~= page.edition
  inquiry.data, inquiry.edition = is_torn and "" or inquiry.data .. page.part, page.edition
  inquiry.tries, inquiry.sent_ms = 0, now_ms() - RESEND_MS + 2 * STEP_MS
  if is_torn or #inquiry.data < page.size then return end
  self.open[page.token] = nil
  inquiry.done(inquiry.data, inquiry.ping_ms, inquiry.to)
end

return Survey
