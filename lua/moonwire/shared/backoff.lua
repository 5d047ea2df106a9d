--- Decides whether a player who has lost their server tries to get back, and how soon.
local text = require "moonwire.text"

local FIRST_WAIT_S, LONGEST_WAIT_S, GIVE_UP_S = 0.5, 15, 15 * 60

--- The reasons for a closed connection that start reconnecting. A kick or a ban is not among them.
local LOSSES = text.word_set "timeout reset stopped unsaved unsealed slow fenced"

--- The further reasons for which an attempt can fail, and be followed by another.
local TEMPORARY_FAILURES =
  text.word_set "unreachable no_address handshake full standing_by unseated no_relay no_room relay_full"

local SERVER_GONE = text.word_set "timeout reset stopped unsaved"

---@class mw.Backoff one loss of a server, until the player is back
---@field wait_s number before the next attempt
---@field lost_at_s number?
local Backoff = {}
Backoff.__index = Backoff

---@return mw.Backoff
function Backoff.new() return setmetatable({ wait_s = FIRST_WAIT_S }, Backoff) end

---@param reason string why the connection or the last attempt has ended
---@param now_s number
---@return number? seconds until the next attempt; nil if there is to be none
function Backoff:next(reason, now_s)
  if not LOSSES[reason] and not (self.lost_at_s and TEMPORARY_FAILURES[reason]) then return nil end
  local is_back = reason == "reset" and not self.lost_at_s -- only a running server sends a reset
  self.lost_at_s = self.lost_at_s or now_s
  if now_s - self.lost_at_s > GIVE_UP_S then return nil end
  if is_back then return 0 end
  local seconds = self.wait_s * (1 + math.random() / 2) -- so that a server's players do not all come back at once
  self.wait_s = math.min(self.wait_s * 2, LONGEST_WAIT_S)
  return seconds
end

--- Whether a player who is being moved within a fleet goes on to the destination, now that their connection has ended.
--- They do even if the first server was lost, once the destination is ready: it has their data, or is about to get it.
---@param reason string
---@param is_ready boolean? the destination has let them in
---@return boolean?
function Backoff.completes_move(reason, is_ready) return reason == "moved" or is_ready and SERVER_GONE[reason] end

return Backoff
