--- The library's option `reconnect`: gets a player back onto a lost server, and follows their moves within a fleet.
--- Either way a second core, the *candidate*, joins in the background and then takes this one's place. This decides
--- when, and core/api/reconnect.c carries its orders out.
local Backoff = require "moonwire.shared.backoff"
local copy = require "moonwire.node.base.copy"
local hide_paths = require "moonwire.node.client.hide_paths"
local invite = require "moonwire.shared.invite"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"

local MAX_WHY_BYTES = 500

---@class mw.CandidateNews
---@field is_ready boolean? its server has let the player in
---@field closed mw.Notice?

---@class mw.ReconnectOrder
---@field drop boolean? there is no use for the candidate any more
---@field start mw.JoinOptions? for a new one
---@field promote boolean? the candidate takes this core's place
---@field is_busy boolean? the game has lost its server, and has not been told that this is final
---@field [string] any

---@class mw.Reconnector
---@field outbox mw.Outbox
---@field uplink mw.Uplink
---@field backoff mw.Backoff? once the player has played, and until the game stops
---@field loss mw.Notice? the `closed` that the game has not been given, since there will be another attempt
---@field retry_s number? when that is due
---@field move {name: string, address: string, is_ready: boolean?, is_complete: boolean?}?
---@field order mw.ReconnectOrder for the next step
local Reconnector = {}
Reconnector.__index = Reconnector

--- Returns the options for a candidate. Another server is never given the password.
---@param self mw.Reconnector
---@param other mw.Target? by default the server that was lost
---@return mw.JoinOptions
local function options_for(self, other)
  local options, own = copy(self.uplink.options), copy(self.uplink.target)
  own.key, own.pass = text.unhex(assert(self.uplink.server_key)), options.pass
  if other then options.password = nil end
  return invite.apply(other or invite.without_old_pass(own), options)
end

--- The connection has ended, or an attempt has failed.
---@param self mw.Reconnector
---@param closed mw.Notice
---@return boolean tries_again
local function try_later(self, closed)
  local has_address = self.uplink.target.direct or self.uplink.target.relay
  local seconds = has_address and self.backoff and self.backoff:next(closed.reason, time.realtime())
  self.loss, self.retry_s = seconds and closed or nil, seconds and time.realtime() + seconds or nil
  if not seconds then return false end
  self.outbox:push { type = "reconnecting", reason = closed.reason, text = closed.text, seconds = seconds }
  return true
end

--- Tells the game that the connection has ended for good.
---@param self mw.Reconnector
---@param closed mw.Notice
local function give_up(self, closed)
  self.backoff, self.loss, self.retry_s, self.move, self.order = nil, nil, nil, nil, { drop = true }
  self.outbox:push(closed)
end

---@param self mw.Reconnector
---@param notice mw.Notice of this core
---@return boolean? is_handled it is not for the game
local function intercept(self, notice)
  local move, type = self.move, notice.type
  if type == "ready" then self.backoff = Backoff.new() end
  if type ~= "closed" and type ~= "move" and type ~= "stay" then return false end
  if type == "closed" and move and Backoff.completes_move(notice.reason, move.is_ready) then
    self.loss, move.is_complete = notice, true
    return true
  end
  self.move, self.order = nil, { drop = true }
  if type == "move" and self.backoff then
    self.move, self.order.start = notice, options_for(self, invite.read(notice.address))
  end
  return type ~= "closed" or try_later(self, notice)
end

--- Starts filtering a client's notices. A former candidate has some waiting, and they pass through the filter too.
---@param client mw.Client
---@return mw.Reconnector
function Reconnector.new(client)
  local self = setmetatable({ outbox = client.outbox, uplink = client.uplink, order = {} }, Reconnector)
  function client.outbox.intercept(notice) return intercept(self, notice) end
  for _, notice in ipairs(client.outbox:drain() or {}) do
    client.outbox:push(notice)
  end
  return self
end

--- Says how a candidate has fared. Its notices stay in its outbox, for the game.
---@param outbox mw.Outbox
---@return mw.CandidateNews
function Reconnector.read_news(outbox)
  local news = {}
  for _, notice in ipairs(outbox.waiting) do
    news.is_ready = news.is_ready or notice.type == "ready"
    news.closed = notice.type == "closed" and notice or news.closed
  end
  return news
end

---@param self mw.Reconnector
---@param news mw.CandidateNews
local function follow_move(self, news)
  local move = assert(self.move)
  move.is_ready = news.is_ready
  if move.is_complete and news.is_ready then
    self.outbox:push { type = "moved", name = move.name, address = move.address }
    self.order.promote = true
  elseif move.is_complete and news.closed then
    give_up(self, news.closed)
  elseif news.closed then
    self.uplink:send("stay", hide_paths(assert(news.closed.text), self.uplink.options, MAX_WHY_BYTES))
    self.move, self.order.drop = nil, true
  end
end

---@param self mw.Reconnector
---@param news mw.CandidateNews
local function follow_attempt(self, news)
  self.order.promote, self.order.drop = news.is_ready, not news.is_ready and news.closed ~= nil
  if self.order.drop and not try_later(self, news.closed) then give_up(self, news.closed) end
end

--- Runs after each update.
---@param news mw.CandidateNews? if there is a candidate
---@return mw.ReconnectOrder
function Reconnector:step(news)
  if news and not self.order.drop then (self.move and follow_move or follow_attempt)(self, news) end
  if self.retry_s and time.realtime() >= self.retry_s then
    self.retry_s, self.order.start = nil, options_for(self)
  end
  local order = self.order
  order.is_busy, self.order = self.loss ~= nil, {}
  return order
end

--- The game is stopping.
function Reconnector:cancel()
  local loss = self.loss
  self.backoff, self.move, self.order = nil, nil, { drop = true }
  if loss then give_up(self, { type = "closed", reason = "quit", text = loss.text }) end
end

return Reconnector
