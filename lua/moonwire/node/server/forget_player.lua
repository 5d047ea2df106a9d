--- `ctl forget-player`: erases an account. Its id stays taken, since saved data may still refer to it, but nothing
--- ties it to a key or a name any more.
local copy = require "moonwire.node.base.copy"
local db = require "moonwire.sys.db"
local roster = require "moonwire.sys.roster"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local forget_player = {}

---@param server mw.Server
---@param account mw.Account
local function tell_mods(server, account)
  db.read "PRAGMA secure_delete = 1" -- from now on, so that nothing that a mod erases later stays in a free page
  if account.session then server.sessions:drop(account.session, "kicked", "") end
  server.running:fire("forgotten", roster.player(account.id))
  transaction.settle()
end

---@param server mw.Server
---@param account mw.Account
local function erase(server, account)
  server.accounts:erase(account)
  roster.rename(account.id, account.name)
end

---@param server mw.Server
---@param account mw.Account
---@return boolean is_banned
function forget_player.now(server, account)
  local key, name = account.key, account.name
  if key == server.accounts.host_key then error("the host cannot be forgotten while they play", 0) end
  if server.access.configured[key] then
    text.fail("%s is allowed by the config file; take them out of it first", name)
  end
  tell_mods(server, account)

  local ban = server.bans:find(key, "")
  if ban then
    ban = copy(ban)
    ban.name = "#" .. account.id
    server.bans:add(ban)
    if server.member then server.member:share("ban", key, { target = key, ban = ban }) end
  end
  for role in pairs(server.member and account.roles or {}) do -- or the fleet's rule would bring the account back
    server.member:share("role", key .. role, { account = key, name = "#" .. account.id, role = role, held = false })
  end
  server.access:allow(key, false)
  erase(server, account)
  server.script_errors:forget_player(name)
  server.recorder:forget()
  server.recorder:begin_anew()
  server.saving:require_checkpoint()
  return ban ~= nil
end

--- Erases the accounts that going back to a backup has brought back; see carry_access.lua. Call it once the mods run,
--- and before anybody joins.
---@param server mw.Server
function forget_player.again(server)
  local ids = sql.fact "to_forget"
  if not ids then return end
  for _, id in ipairs(ids) do
    local account = assert(server.accounts:with_id(id))
    tell_mods(server, account)
    erase(server, account)
  end
  sql.set_fact("to_forget", nil)
end

return forget_player
