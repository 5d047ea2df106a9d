--- Finds and runs the `/commands` that mods define. Servers and clients both have them.
local text = require "moonwire.text"
local vms = require "moonwire.sys.vms"

---@class mw.ListedCommand
---@field mod mw.Generation
---@field usage string
---@field help mw.Text?
---@field by mw.By
---@field parameters mw.Parameter[]

---@class mw.Commands
---@field running mw.Running
---@field translator mw.Translator
local Commands = {}
Commands.__index = Commands

---@param node mw.Node
---@return mw.Commands
function Commands.new(node) return setmetatable({ running = node.running, translator = node.translator }, Commands) end

Commands.MAX_LINE_BYTES = 1000

--- Lists the commands of some mods.
---@param mods mw.Generation[]? by default, those that run
---@param strict boolean? raises if two mods define the same command
---@return table<string, mw.ListedCommand>
function Commands:collect(mods, strict)
  local all = {}
  for _, mod in ipairs(mods or self.running.list) do
    for name, command in pairs(vms.call(mod.slot, "commands")) do
      if strict and (all[name] or name == "help") then
        local owner = all[name] and all[name].mod.name or "Moonwire"
        text.fail("%s defines /%s, which %s already has", mod.name, name, owner)
      end
      command.mod = mod
      all[name] = all[name] or command
    end
  end
  return all
end

--- Splits a typed line into a command and its arguments. A line without a slash is for /say, which a chat mod defines.
---@param line string
---@return string name
---@return string rest
function Commands:split(line)
  local name, rest = line:match "^/(%S*)(.*)$"
  return name and name:lower() or "say", rest or line
end

--- Starts a command. Its end is reported to the service `command_ended`.
---@param name string
---@param player userdata? nil for the operator
---@param rest string
---@return boolean found
function Commands:run(name, player, rest)
  local command = self:collect()[name]
  if command then vms.call(command.mod.slot, "command", name, player, rest) end
  return command ~= nil
end

--- Returns a command's line of help: its usage without the types, and what it does.
---@param command mw.ListedCommand
---@param reader string? their language
---@return string
function Commands:describe(command, reader)
  local usage = command.usage:gsub(":bool", ":on|off"):gsub(":%a+([>%]])", "%1")
  return usage .. (command.help and "  " .. self.translator:render(command.help, reader) or "")
end

---@param may_use fun(by: mw.By): boolean
---@param reader string? their language
---@return string[] lines
function Commands:help(may_use, reader)
  local all, lines = self:collect(), {}
  for _, name in ipairs(text.sorted_keys(all)) do
    if may_use(all[name].by) then lines[#lines + 1] = self:describe(all[name], reader) end
  end
  return lines
end

return Commands
