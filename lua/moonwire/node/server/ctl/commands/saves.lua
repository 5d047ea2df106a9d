--- The commands for the saved data.
local begin_backup = require "moonwire.node.server.backups"
local pause = require "moonwire.node.server.pause"
local purge = require "moonwire.node.server.purge"
local words = require "moonwire.node.server.ctl.commands.words"

---@type mw.CtlRun
local function make_save(server, args)
  local chore = server.saves:save(args[1])
  return args[1] and ('saved as "%s"'):format(args[1]) or "saved", { name = args[1] }, chore
end

---@type mw.CtlRun
local function list_saves(server)
  local list, lines = server.saves:list(), {}
  for index, save in ipairs(list) do
    lines[index] = ("%s  %s"):format(words.date(save.at), save.name)
  end
  return lines[1] and table.concat(lines, "\n") or "there are no named saves", { saves = list }
end

---@type mw.CtlRun
local function restore(server, args, _, flags)
  local pause_ms = pause.time(server, function() server.restore:run(args[1], flags["--force"] == true) end)
  return ('restored "%s"\npaused for %.1f ms'):format(args[1], pause_ms), { name = args[1], pause_ms = pause_ms }
end

---@type mw.CtlRun
local function forget(server, args)
  server.saves:forget(args[1])
  return ('forgot "%s"'):format(args[1]), { name = args[1] }
end

---@type mw.CtlRun
local function backup(server, args)
  if server.has_program or not args[1] then
    return words.leave_to_program(server, { kind = "backup", file = args[1] })
  end
  return "wrote " .. args[1], { file = args[1] }, begin_backup(server, args[1])
end

---@type mw.CtlRun
local function restore_backup(server, args)
  if server.member then
    error("a server in a fleet is restored while it is stopped, with moonwire restore-backup", 0)
  end
  if server.migration.succession.appointment then
    error('the game would move to the standby; dismiss that first, with "standby off"', 0)
  end
  return words.leave_to_program(server, { kind = "restore_backup", name = args[1] })
end

---@type mw.CtlRun
local function erase(server, args)
  local erased = purge(server, args[1])
  return erased[1] and "erased " .. table.concat(erased, ", ") or "there was nothing to erase", { erased = erased }
end

---@type mw.CtlGroup
return {
  title = "Saved data",
  {
    name = "save",
    arguments = "[NAME]",
    help = "write everything now; with a name, also as a named save",
    details = "See the guide to [saving](../guide/saving.md).",
    acts = true,
    is_slow = true,
    run = make_save,
  },
  { name = "saves", help = "list the named saves", run = list_saves },
  {
    name = "restore",
    arguments = "[--force] SAVE",
    help = "load a named save, with players connected",
    details = "`--force` does so even if players have carried data to or from other servers since.",
    acts = true,
    run = restore,
  },
  { name = "forget", arguments = "SAVE", help = "delete a named save", acts = true, run = forget },
  {
    name = "backup",
    arguments = "[FILE]",
    help = "write and verify one file with the world, the key, the mods and the config",
    details = "Without a file, it goes beside the automatic [backups](../guide/backups.md). It never overwrites one. "
      .. "A game that embeds the server gets the world alone.",
    acts = true,
    is_slow = true,
    run = backup,
  },
  {
    name = "backups",
    help = "the backups that the server keeps, and when the next is due",
    is_prompt = true,
    run = function(server) return words.leave_to_program(server, { kind = "backups" }) end,
  },
  {
    name = "restore-backup",
    arguments = "BACKUP",
    help = "restart with the world of one of those; the present one is kept",
    details = "Accounts, roles, bans, secrets, the mods, the key and the config stay as they are. "
      .. "`moonwire restore-backup` puts those back too.",
    acts = true,
    is_slow = true,
    run = restore_backup,
  },
  {
    name = "purge",
    arguments = "[MOD]",
    help = "erase hidden fields and types; or all the data of a mod that is not running",
    acts = true,
    run = erase,
  },
}
