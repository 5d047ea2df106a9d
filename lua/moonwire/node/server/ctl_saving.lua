--- The operator's commands for the saved data.
local saving = require "moonwire.node.server.saving"

---@param define fun(usage: string, help: string, run: fun(args: string[]): string, table)
return function(define)
  define("save [NAME]", "write everything now; with a name, also as a named save", function(args)
    saving.save(args[1])
    return args[1] and ('saved as "%s"'):format(args[1]) or "saved", { name = args[1] }
  end)

  define("saves", "list the named saves", function()
    local list, lines = saving.list(), {}
    for index, save in ipairs(list) do
      lines[index] = ("%s  %s"):format(os.date("!%Y-%m-%dT%H:%M:%SZ", save.at), save.name)
    end
    return lines[1] and table.concat(lines, "\n") or "there are no named saves", { saves = list }
  end)

  define("restore NAME", "load a named save, with players connected", function(args)
    saving.restore(args[1])
    return ('restored "%s"'):format(args[1]), { name = args[1] }
  end)

  define("forget NAME", "delete a named save", function(args)
    saving.forget(args[1])
    return ('forgot "%s"'):format(args[1]), { name = args[1] }
  end)

  define("backup FILE", "write a copy of all the saved data", function(args)
    saving.backup(args[1])
    return "wrote " .. args[1], { file = args[1] }
  end)

  define("purge [MOD]", "erase hidden fields and types; or all the data of a mod that is not running", function(args)
    local erased = saving.purge(args[1])
    return erased[1] and "erased " .. table.concat(erased, ", ") or "there was nothing to erase", { erased = erased }
  end)
end
