--- Gets a player back onto a server after the connection is lost. Each attempt is a new node. The old one stays on the
--- screen, and answers what is typed, until an attempt gets in.
local loop = require "moonwire.program.base.loop"
local uv = require "luv"
local words = require "moonwire.program.base.words"

local FIRST_WAIT_S, LONGEST_WAIT_S, GIVE_UP_S = 0.5, 15, 15 * 60

--- The reasons for a closed connection that start reconnecting. A kick or a ban is not among them.
local LOSSES =
  { timeout = true, reset = true, stopped = true, unsaved = true, unsealed = true, slow = true, fenced = true }

--- The further reasons for which an attempt can fail, and be followed by another.
local TEMPORARY_FAILURES = {
  unreachable = true,
  no_address = true,
  handshake = true,
  full = true,
  fenced = true,
  standing_by = true,
  unseated = true,
  no_relay = true,
  no_room = true,
  relay_full = true,
}

---@class mw.Reconnect
---@field guest mw.Guest
---@field retry_timer table
---@field close_timer table
---@field wait_s number before the next attempt
---@field lost_at_ms integer? while the player is disconnected
---@field attempt mw.CoreNode? the newest
local Reconnect = {}
Reconnect.__index = Reconnect

---@param guest mw.Guest
---@return mw.Reconnect
function Reconnect.new(guest)
  local self = { guest = guest, retry_timer = uv.new_timer(), close_timer = uv.new_timer(), wait_s = FIRST_WAIT_S }
  return setmetatable(self, Reconnect)
end

---@param self mw.Reconnect
local function try(self)
  if loop.is_stopping() then return end
  local guest = self.guest
  local ok, node = pcall(guest.connect, guest)
  if not ok then return guest:receive { type = "closed", reason = "unreachable", text = tostring(node) } end
  loop.add(node, function(notice) guest:receive(notice) end)
  if self.attempt then loop.remove(self.attempt) end
  self.attempt = node
end

--- Puts the attempt on the screen. The old node is closed by a timer, since a notice's callback may not remove it.
---@param self mw.Reconnect
local function succeed(self)
  local session = self.guest.session
  local old = session.node
  session.node, self.attempt, self.lost_at_ms, self.wait_s = self.attempt, nil, nil, FIRST_WAIT_S
  self.close_timer:start(0, 0, loop.guard(function() loop.remove(old) end))
  self.guest:say(words.say "reconnected")
end

---@param self mw.Reconnect
---@param why string
local function schedule_attempt(self, why)
  local seconds = self.wait_s * (1 + math.random() / 2) -- so that a server's players do not all come back at once
  self.wait_s = math.min(self.wait_s * 2, LONGEST_WAIT_S)
  self.guest:say(words.say("reconnect_soon", { why = why:gsub("[^.!?]$", "%0."), seconds = ("%.1f"):format(seconds) }))
  self.retry_timer:start(math.floor(seconds * 1000), 0, loop.guard(function() try(self) end))
end

---@param notice mw.Notice
---@return boolean handled the connection closed and another attempt follows, so the session must not end
function Reconnect:handle(notice)
  if notice.type == "ready" and self.attempt then succeed(self) end
  if notice.type ~= "closed" or not self.guest.has_played or loop.is_stopping() then return false end
  if not LOSSES[notice.reason] and not (self.lost_at_ms and TEMPORARY_FAILURES[notice.reason]) then return false end
  local is_back = notice.reason == "reset" and not self.lost_at_ms -- only a running server sends a reset
  self.lost_at_ms = self.lost_at_ms or uv.now()
  if uv.now() - self.lost_at_ms > GIVE_UP_S * 1000 then return false end
  if is_back then
    self.guest:say(words.say("reconnect_now", { why = notice.text }))
    self.retry_timer:start(0, 0, loop.guard(function() try(self) end))
  else
    schedule_attempt(self, notice.text)
  end
  return true
end

return Reconnect
