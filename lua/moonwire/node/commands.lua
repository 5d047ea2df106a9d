--- Finds the mod that owns a `/command`. Both roles have commands.
local running = require "moonwire.node.mods.running"
local text = require "moonwire.shared.text"
local vms = require "moonwire.sys.vms"

local commands = { MAX_LINE_BYTES = 1000 }

---@class mw.ListedCommand
---@field mod mw.Generation
---@field usage string
---@field help string?
---@field by mw.By

--- Every command of these mods. Raises, if `strict`, when two have the same.
---@param mods mw.Generation[]
---@param strict boolean?
---@return table<string, mw.ListedCommand>
function commands.collect(mods, strict)
  local all = {}
  for _, mod in ipairs(mods) do
    for name, command in pairs(vms.call(mod.slot, "commands")) do
      if strict and (all[name] or name == "help") then
        text.fail(
          "%s defines /%s, which %s already has",
          mod.name,
          name,
          all[name] and all[name].mod.name or "Moonwire"
        )
      end
      command.mod = mod
      all[name] = all[name] or command
    end
  end
  return all
end

--- A line that is not a command is an argument to /say, which a chat mod defines.
---@param line string
---@return string name
---@return string rest
function commands.split(line)
  local name, rest = line:match "^/(%S*)(.*)$"
  return name and name:lower() or "say", rest or line
end

--- Starts a command. Its end is reported to the service `command_ended`.
---@param name string
---@param player userdata? nil for the operator
---@param rest string
---@return boolean found
function commands.run(name, player, rest)
  local command = commands.collect(running.list)[name]
  if command then vms.call(command.mod.slot, "command", name, player, rest) end
  return command ~= nil
end

---@param may_use fun(by: mw.By): boolean
---@return string[] lines
function commands.help(may_use)
  local all, lines = commands.collect(running.list), {}
  for _, name in ipairs(text.sorted_keys(all)) do
    local command = all[name]
    if may_use(command.by) then
      lines[#lines + 1] = command.usage:gsub(":bool", ":on|off"):gsub(":%a+([>%]])", "%1")
        .. (command.help and "  " .. command.help or "")
    end
  end
  return lines
end

return commands
