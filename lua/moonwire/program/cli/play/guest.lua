--- A player on somebody else's server. It knows which server that is, checks its key against the remembered one, and
--- passes each notice through moves.lua and reconnect.lua before the session shows it.
local Moves = require "moonwire.program.cli.play.moves"
local Reconnect = require "moonwire.program.cli.play.reconnect"
local Session = require "moonwire.program.cli.play.session"
local address = require "moonwire.shared.address"
local files = require "moonwire.program.base.files"
local home = require "moonwire.program.cli.home"
local invite = require "moonwire.shared.invite"
local keys = require "moonwire.program.base.keys"
local loop = require "moonwire.program.base.loop"
local text = require "moonwire.text"
local words = require "moonwire.program.base.words"

---@class mw.Guest
---@field flags table the command line
---@field folder string the player's home
---@field cache string
---@field secret string
---@field target mw.Target the player's server
---@field password string? for that server only
---@field address string? the target as `known_servers` names it; nil for an invite, which holds the key itself
---@field known_key string? remembered for that address
---@field known_at string? where it is written
---@field has_joined boolean? the target has let the player in
---@field has_played boolean? some server has
---@field session mw.PlaySession
---@field moves mw.PlayerMoves
---@field reconnect mw.Reconnect?
---@field standby mw.ServerProcess? the server that this player offers as the standby
local Guest = {}
Guest.__index = Guest

--- Starts joining the server that the command line names. Raises if that cannot even begin.
---@param flags table
---@param session mw.PlaySession? one whose node plays there already; the caller then passes its notices to `receive`
---@return mw.Guest
function Guest.new(flags, session)
  local self = setmetatable({ flags = flags, target = flags.target, password = flags.password }, Guest)
  self.folder, self.cache = home.folders(flags)
  self.secret = keys.secret(self.folder .. "/player.key")
  if not self.target.key then
    self.address = invite.write(self.target):lower()
    self.known_key, self.known_at = home.known_key(self.folder, self.address)
  end
  files.make_folder(self.cache)
  self.session = session or Session.new(flags, self:connect(), self:describe_target())
  self.moves, self.reconnect = Moves.new(self), not flags.no_reconnect and Reconnect.new(self) or nil
  self.has_joined, self.has_played = session ~= nil, session ~= nil
  if not session then loop.add(self.session.node, function(notice) self:receive(notice) end) end
  self.standby = flags.standby and require "moonwire.program.cli.play.stand_by"(self) or nil
  return self
end

---@return string
function Guest:describe_target() return self.address or invite.describe(self.target) end

--- Starts a node that joins the player's server, or another one. Another one is never given the password.
---@param other mw.Target?
---@return mw.CoreNode
function Guest:connect(other)
  local joining = {
    secret = self.secret,
    cache = self.cache,
    database = self.folder .. "/store.db",
    dir = self.flags.mods,
    moves = true,
    password = not other and self.password or nil,
    server_key = self.known_key and text.unhex(self.known_key),
  }
  local target = other or self.has_joined and invite.without_old_pass(self.target) or self.target
  return (Session.start_node(self.flags, invite.apply(target, joining)))
end

--- Makes another server the player's own, after a move. A reconnection goes there from now on.
---@param target mw.Target
function Guest:change_server(target)
  self.target, self.address, self.password, self.has_joined = target, nil, nil, false
  self.session.title = self:describe_target()
end

--- Shows the player a line about the connection.
---@param message string
function Guest:say(message) self.session:show { type = "link", text = message } end

---@param self mw.Guest
---@param notice mw.Notice
local function on_connected(self, notice)
  if self.address and not self.known_key then
    home.remember_key(self.folder, self.address, notice.key)
    self.known_key, self.known_at = home.known_key(self.folder, self.address)
  end
  if notice.route then self.session.title = words.say("title_" .. notice.route) end
end

---@param self mw.Guest
---@param notice mw.Notice
local function on_ready(self, notice)
  if self.has_joined then return end
  self.has_joined, self.has_played = true, true
  local ok, problem = pcall(home.remember, self.folder, self.target, notice.server or "")
  if not ok then self:say(words.say("recent_unwritable", { why = tostring(problem) })) end
end

---@param self mw.Guest
---@param notice mw.Notice
local function on_closed(self, notice)
  self.session.title = self:describe_target()
  if notice.reason ~= "key" or not self.address then return end
  local values = { remembered = self.known_key, presented = notice.key, place = self.known_at }
  notice.text = notice.text .. "\n" .. words.say("key_advice", values)
  if not address.is_loopback(assert(self.target.direct).host) then return end
  notice.text = notice.text .. "\n" .. words.say "key_advice_local"
end

--- The node has followed the game to its next host. A reconnection goes there from now on, with the same password, and
--- so does the list of recent servers.
---@param self mw.Guest
---@param notice mw.Notice
local function on_migrated(self, notice)
  local is_here = self.standby and self.standby:is_hosting()
  self.target, self.address, self.known_key = assert(invite.read(notice.address)), nil, nil
  if is_here then return end
  self.session.title = words.say("title_hosted_by", { name = notice.name })
  pcall(home.remember, self.folder, self.target, self.session.node:call("screen").server or "")
  if self.standby then self.standby.node:call("ctl", { "standby_for", notice.address }, "the player", true) end
end

local HANDLERS = { connected = on_connected, ready = on_ready, closed = on_closed, migrated = on_migrated }

--- Takes a notice from the node on the screen, or from one that is reconnecting in its place.
---@param notice mw.Notice
function Guest:receive(notice)
  if self.moves:handle(notice) then return end
  if self.reconnect and self.reconnect:handle(notice) then return end
  if HANDLERS[notice.type] then HANDLERS[notice.type](self, notice) end
  self.session:show(notice)
end

return Guest
