--- Puts a ban or a role into force, whether an operator or the fleet gave it.
local accounts = require "moonwire.node.server.accounts"
local bans = require "moonwire.node.server.bans"
local roster = require "moonwire.sys.roster"
local running = require "moonwire.node.mods.running"
local sessions = require "moonwire.node.server.sessions"
local sync = require "moonwire.sys.sync"

local standing = {
  on_change = function() end, ---@type fun(kind: "ban"|"role", subject: string, rule: table) an operator gave one here
}

---@param ban mw.Ban
---@return string[] kicked
function standing.ban(ban)
  bans.add(ban)
  local kicked = {}
  for _, session in ipairs(sessions.all()) do
    if bans.find(session.account.key, session.address) then
      kicked[#kicked + 1] = session.account.name
      sessions.drop(session, "banned", bans.word(ban))
    end
  end
  return kicked
end

---@param account mw.Account
---@param role string
---@param held boolean
function standing.set_role(account, role, held)
  account.roles[role] = held or nil
  accounts.save(account)
  for _, mod in ipairs(running.list) do
    sync.refresh(mod.slot, roster.player(account.id))
  end
end

return standing
