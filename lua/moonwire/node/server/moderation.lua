--- Puts a ban or a change of role into force, whether it came from an operator or from the fleet.
local note = require "moonwire.node.server.note"
local roster = require "moonwire.sys.roster"
local sync = require "moonwire.sys.sync"

---@class mw.Moderation
---@field accounts mw.Accounts
---@field bans mw.Bans
---@field running mw.Running
---@field sessions mw.Sessions
---@field undo_log mw.UndoLog
local Moderation = {}
Moderation.__index = Moderation

---@param server mw.Server
---@return mw.Moderation
function Moderation.new(server)
  return setmetatable({
    accounts = server.accounts,
    bans = server.bans,
    running = server.running,
    sessions = server.sessions,
    undo_log = server.undo_log,
  }, Moderation)
end

--- Checks a player who is already in, against their account and the address that they have now.
---@param session mw.Session
---@return boolean kicked
function Moderation:kick_if_banned(session)
  local ban = self.bans:find(session.account.key, self.sessions:current_address(session))
  if ban then self.sessions:drop(session, "banned", self.bans:explain(ban)) end
  return ban ~= nil
end

--- Adds a ban, and kicks the players that it applies to.
---@param ban mw.Ban
---@return string[] kicked their names
function Moderation:ban(ban)
  self.bans:add(ban)
  local kicked = {}
  for _, session in ipairs(self.sessions:all()) do
    if self:kick_if_banned(session) then kicked[#kicked + 1] = session.account.name end
  end
  return kicked
end

--- Grants or revokes a role, and updates what the player can see.
---@param account mw.Account
---@param role string
---@param held boolean
function Moderation:set_role(account, role, held)
  note("role", account.id, role, held)
  self.undo_log:before_change("accounts", account.id)
  self.accounts:set_role(account, role, held)
  for _, mod in ipairs(self.running.list) do
    sync.refresh(mod.slot, roster.player(account.id))
  end
end

return Moderation
