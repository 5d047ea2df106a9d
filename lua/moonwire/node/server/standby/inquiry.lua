--- A host's call to its standby, by the address that the players are given. Before the standby counts, it shows that
--- they can reach it. After the two have lost each other, it asks whether the standby has taken over.
local connection = require "moonwire.sys.connection"
local dial = require "moonwire.node.base.dial"
local time = require "moonwire.sys.time"

local PATIENCE_S = 6

---@alias mw.InquiryAnswer {game: any, reign: any}

---@class mw.StandbyInquiry
---@field peer integer?
---@field deadline_s number
---@field on_end fun(answer: mw.InquiryAnswer?)?
local Inquiry = {}
Inquiry.__index = Inquiry

---@param target mw.Target
---@param revoked mw.Warrant? a standby that has not used this warrant gives it up before it answers
---@param on_end fun(answer: mw.InquiryAnswer?) gets nil if there was none. It is called at a later tick
---@return mw.StandbyInquiry
function Inquiry.begin(target, revoked, on_end)
  local peer = dial.call(target, { inquires = true, revokes = revoked and revoked.signature }, true)
  return setmetatable({ peer = peer, deadline_s = time.realtime() + PATIENCE_S, on_end = on_end }, Inquiry)
end

--- Hangs up, and calls nothing.
function Inquiry:cancel()
  if self.peer then connection.close(self.peer, "quit", "") end
  self.peer, self.on_end = nil, nil
end

---@param answer mw.InquiryAnswer?
function Inquiry:finish(answer)
  local on_end = self.on_end
  self:cancel()
  if on_end then on_end(answer) end
end

function Inquiry:tick()
  if time.realtime() >= self.deadline_s then self:finish(nil) end
end

return Inquiry
