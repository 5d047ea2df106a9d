--- Gets a player back onto a server after the connection is lost. Each attempt is a new node. The old one stays on the
--- screen, and answers what is typed, until an attempt gets in.
local Backoff = require "moonwire.shared.backoff"
local loop = require "moonwire.program.base.loop"
local uv = require "luv"
local words = require "moonwire.program.base.words"

---@class mw.Reconnect
---@field guest mw.Guest
---@field retry_timer table
---@field close_timer table
---@field backoff mw.Backoff
---@field attempt mw.CoreNode? the newest
local Reconnect = {}
Reconnect.__index = Reconnect

---@param guest mw.Guest
---@return mw.Reconnect
function Reconnect.new(guest)
  local self = { guest = guest, retry_timer = uv.new_timer(), close_timer = uv.new_timer(), backoff = Backoff.new() }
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
  session.node, self.attempt, self.backoff = self.attempt, nil, Backoff.new()
  self.close_timer:start(0, 0, loop.guard(function() loop.remove(old) end))
  self.guest:say(words.say "reconnected")
end

---@param notice mw.Notice
---@return boolean handled the connection closed and another attempt follows, so the session must not end
function Reconnect:handle(notice)
  if notice.type == "ready" and self.attempt then succeed(self) end
  if notice.type ~= "closed" or not self.guest.has_played or loop.is_stopping() then return false end
  local seconds = self.backoff:next(notice.reason, uv.now() / 1000)
  if not seconds then return false end
  local later = { why = assert(notice.text):gsub("[^.!?]$", "%0."), seconds = ("%.1f"):format(seconds) }
  self.guest:say(
    seconds == 0 and words.say("reconnect_now", { why = notice.text }) or words.say("reconnect_soon", later)
  )
  self.retry_timer:start(math.floor(seconds * 1000), 0, loop.guard(function() try(self) end))
  return true
end

return Reconnect
