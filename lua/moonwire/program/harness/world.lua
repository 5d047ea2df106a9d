--- The nodes of one spec, on one virtual clock.
local fetch = require "moonwire.program.harness.fetch"
local proxy = require "moonwire.program.harness.proxy"
local text = require "moonwire.text"

local NS_PER_S, UPDATES_PER_TICK, TIMEOUT_S = 1000000000, 4, 60

---@class mw.test.Member a server or a client
---@field node mw.CoreNode
---@field world mw.test.World
---@field log string[]
---@field paused boolean? a paused node is not updated, as if its process hung
---@field machine integer? on the simulated network, for a spec that cuts machines off from each other
---@field is_host boolean? a client whose player passes `by host`
---@field closed {reason: string, text: string}? why a client's connection ended
---@field take fun(self: mw.test.Member, notice: mw.Notice)?

---@class mw.test.World
---@field now_ns integer
---@field utc_s integer the date when the clock read `utc_at_ns`
---@field utc_at_ns integer
---@field tick_s number
---@field latency_s number the longest one-way delay
---@field members mw.test.Member[]
---@field simnet table? set when the nodes talk through ENet
---@field on_step fun()? runs after each update of all nodes
---@field fetches mw.WebRequest[] the web requests that were sent
---@field early_fetches {node: mw.CoreNode, notice: mw.Notice}[]? until time first passes
---@field fetch_stub mw.test.FetchStub?
---@field expected string[] parts of the script errors that the spec expects
local World = {}
World.__index = World

---@param tick_hz integer
---@param start_s number
---@param utc_s integer
---@return mw.test.World
function World.new(tick_hz, start_s, utc_s)
  local now_ns = math.floor(start_s * NS_PER_S)
  local self = { now_ns = now_ns, tick_s = 1 / tick_hz, latency_s = 0, members = {}, expected = {}, fetches = {} }
  self.utc_s, self.utc_at_ns, self.early_fetches = utc_s, now_ns, {}
  return setmetatable(self, World)
end

---@return number seconds since 1970
function World:utc() return self.utc_s + (self.now_ns - self.utc_at_ns) / NS_PER_S end

--- Sets the date on every node at once, and lets no time pass.
---@param utc_s integer
function World:set_utc(utc_s)
  self.utc_s, self.utc_at_ns = utc_s, self.now_ns
  for _, member in ipairs(self.members) do
    member.node:call("set_utc", utc_s)
  end
end

---@param message string
---@return boolean
function World:expects(message)
  for _, part in ipairs(self.expected) do
    if message:find(part, 1, true) then return true end
  end
  return false
end

--- Gives each member its node's notices, and raises the first script error that the spec does not expect.
function World:deliver_notices()
  local fault
  for _, member in ipairs(self.members) do
    for _, notice in ipairs(proxy.call(member.node, "notices") or {}) do
      if notice.type == "log" or notice.type == "print" then table.insert(member.log, notice.text) end
      if notice.fault and not self:expects(notice.text) then fault = fault or notice end
      if notice.type == "fetch" then fetch.answer(self, member.node, notice) end
      if member.take then member:take(notice) end
    end
  end
  if fault then text.fail("script error on the %s: %s", fault.side, fault.text) end
end

---@param seconds number
function World:advance(seconds)
  if type(seconds) ~= "number" or seconds < 0 then
    text.fail("advance takes the seconds to let pass, not %s", seconds)
  end
  if seconds > 0 then fetch.answer_early(self) end
  local step_ns, end_ns =
    math.ceil(self.tick_s * NS_PER_S / UPDATES_PER_TICK), self.now_ns + math.floor(seconds * NS_PER_S + 0.5)
  repeat
    self.now_ns = math.min(end_ns, self.now_ns + step_ns)
    if self.simnet then self.simnet.set_time(self.now_ns) end
    for _, member in ipairs(self.members) do
      if self.simnet then self.simnet.set_machine(member.machine or 0) end
      if not member.paused then member.node:update(self.now_ns) end
    end
    self:deliver_notices()
    if self.on_step then self.on_step() end
  until self.now_ns == end_ns
end

--- Advances for as long as some round trips take.
---@param round_trips integer
function World:settle(round_trips) self:advance(round_trips * (2 * self.latency_s + 2 * self.tick_s) + self.tick_s) end

---@param what string
---@param is_done fun(): any
function World:wait_for(what, is_done)
  local deadline_ns = self.now_ns + TIMEOUT_S * NS_PER_S
  while not is_done() do
    if self.now_ns > deadline_ns then text.fail("waited %d virtual seconds for %s", TIMEOUT_S, what) end
    self:advance(self.tick_s / UPDATES_PER_TICK)
  end
end

---@param member mw.test.Member
function World:remove(member)
  for index, other in ipairs(self.members) do
    if other == member then table.remove(self.members, index) end
  end
end

return World
