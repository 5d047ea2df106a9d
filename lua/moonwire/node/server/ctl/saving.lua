--- The operator's commands for the saved data.
local purge = require "moonwire.node.server.purge"
local saves = require "moonwire.node.server.saves"
local saving = require "moonwire.node.server.saving"
local text = require "moonwire.shared.text"
local verbs = require "moonwire.node.server.ctl.verbs"

verbs.act("save [NAME]", "write everything now; with a name, also as a named save", function(args)
  saves.save(args[1])
  return args[1] and ('saved as "%s"'):format(args[1]) or "saved", { name = args[1] }
end)

verbs.query("saves", "list the named saves", function()
  local list, lines = saves.list(), {}
  for index, save in ipairs(list) do
    lines[index] = ("%s  %s"):format(verbs.date(save.at), save.name)
  end
  return lines[1] and table.concat(lines, "\n") or "there are no named saves", { saves = list }
end)

verbs.act("restore [--force] SAVE", "load a named save, with players connected", function(args)
  local name, flag = args[1], args[2]
  if name == "--force" then
    name, flag = flag, name
  end
  if not name or (flag or "--force") ~= "--force" then text.fail("usage: %s", verbs.all.restore.usage) end
  saves.restore(name, flag ~= nil)
  return ('restored "%s"'):format(name), { name = name }
end)

verbs.act("forget SAVE", "delete a named save", function(args)
  saves.forget(args[1])
  return ('forgot "%s"'):format(args[1]), { name = args[1] }
end)

verbs.act("backup FILE", "write a copy of all the saved data", function(args)
  saving.backup(args[1])
  return "wrote " .. args[1], { file = args[1] }
end)

verbs.act("purge [MOD]", "erase hidden fields and types; or all the data of a mod that is not running", function(args)
  local erased = purge(args[1])
  return erased[1] and "erased " .. table.concat(erased, ", ") or "there was nothing to erase", { erased = erased }
end)
