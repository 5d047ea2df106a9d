--- The commands for accounts, whether or not their players are online.
local columns = require "moonwire.shared.columns"
local forget_player = require "moonwire.node.server.forget_player"
local text = require "moonwire.text"

local MAX_FOUND = 100

---@type mw.CtlRun
local function list_accounts(server, args)
  local rows, list = { { "ID", "NAME", "ROLES", "NOTES", "ACCOUNT" } }, {}
  for index, account in ipairs(server.accounts:search(table.concat(args, " "), MAX_FOUND)) do
    local found =
      { id = account.id, name = account.name, account = account.key, roles = text.sorted_keys(account.roles) }
    found.online, found.banned = account.session ~= nil, server.bans:find(account.key, "") ~= nil
    found.allowed = server.access.configured[account.key] or server.access:was_added(account.key)
    local notes = {}
    for _, note in ipairs { "online", "banned", "allowed" } do
      notes[#notes + 1] = found[note] and note or nil
    end
    list[index] = found
    rows[index + 1] =
      { "#" .. found.id, found.name, table.concat(found.roles, ","), table.concat(notes, ","), found.account }
  end
  return list[1] and columns(rows) or "no account matches", { accounts = list, count = server.accounts.count }
end

--- The log names the account by its number, since the name is about to be erased.
---@type mw.CtlRun
local function forget(server, args, who)
  local account = server.accounts:find(args[1])
  server.outbox:audit(who, "forget-player #" .. account.id)
  local is_banned = forget_player.now(server, account)
  local remark = is_banned and '; its ban stays, without the name, until "unban" lifts it' or ""
  return ("erased the account #%d%s"):format(account.id, remark), { id = account.id }
end

return {
  ---@type mw.CtlCommand
  list = {
    name = "accounts",
    arguments = "[NAME...]",
    help = "the newest players, online or not; or those whose name starts so",
    details = ("It lists up to %d."):format(MAX_FOUND),
    is_for_moderators = true,
    run = list_accounts,
  },
  ---@type mw.CtlCommand
  forget = {
    name = "forget-player",
    arguments = "PLAYER",
    help = "erase an account, and have the mods erase what they know of it",
    details = "See [forgetting a player](../guide/operators.md#forgetting-a-player).",
    run = forget,
  },
}
