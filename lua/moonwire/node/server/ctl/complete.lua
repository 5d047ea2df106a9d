--- Completes an operator's command, for the console and the shell.
local text = require "moonwire.text"

--- What each placeholder in a command's arguments can become, unless the command has its own `complete` for it.
---@type table<string, mw.CtlCompletion>
local placeholders = {}

function placeholders.MOD(server, offer)
  for name in pairs(server.running.by_name) do
    offer(name)
  end
end

function placeholders.PLAYER(server, offer)
  for _, session in ipairs(server.sessions:all()) do
    offer(session.account.name)
  end
end

function placeholders.SAVE(server, offer)
  for _, save in ipairs(server.saves:list()) do
    offer(save.name)
  end
end

function placeholders.ROLE(_, offer) offer "admin" end

function placeholders.TYPE(server, offer)
  for _, mod in ipairs(server.running.list) do
    for name in pairs(mod.schema.entities) do
      offer(mod.name .. "." .. name)
    end
  end
end

placeholders["MOD.NAME"] = function(server, offer)
  for _, mod in ipairs(server.running.list) do
    for _, field in ipairs(mod.schema.settings) do
      offer(mod.name .. "." .. field.name)
    end
  end
end

--- Offers the flags of one of ctl's own commands, and the choices for the argument that is being typed.
---@param server mw.Server
---@param command mw.CtlCommand
---@param words string[]
---@param offer fun(word: string)
local function offer_arguments(server, command, words, offer)
  for flag in pairs(command.flags) do
    offer(flag)
  end
  local position, last = 1, command.places[#command.places] or ""
  for index = 2, #words - 1 do
    if not command.flags[words[index]] then position = position + 1 end
  end
  local place = command.places[position] or last:find "%.%.%.$" and last or ""
  for choice in place:gsub("%.%.%.$", ""):gmatch "[^|]+" do
    local complete = (command.complete or {})[choice] or placeholders[choice]
    if complete then complete(server, offer) end
    if choice:find "^%l" then offer(choice) end
  end
end

--- Offers the choices for an argument of a mod's command.
---@param server mw.Server
---@param command mw.ListedCommand
---@param words string[]
---@param offer fun(word: string)
local function offer_mod_arguments(server, command, words, offer)
  local parameter = command.parameters[#words - 1]
  local kind = parameter and parameter.type or ""
  if kind == "player" then placeholders.PLAYER(server, offer) end
  for choice in (kind == "bool" and "on|off" or kind:find "|" and kind or ""):gmatch "[^|]+" do
    offer(choice)
  end
end

---@param server mw.Server
---@param own table<string, mw.CtlCommand> by name
---@param words string[] the last one is unfinished
---@return string[] completions of the last word
return function(server, own, words)
  local found, start = {}, words[#words]
  local function offer(word)
    if word:sub(1, #start) == start and (start ~= "" or not word:find "^%-%-") then found[word] = true end
  end
  local of_mods = server.commands:collect()
  if #words == 1 then
    for _, names in ipairs { own, of_mods } do
      for name in pairs(names) do
        offer(name)
      end
    end
  elseif own[words[1]] then
    offer_arguments(server, own[words[1]], words, offer)
  elseif of_mods[words[1]] then
    offer_mod_arguments(server, of_mods[words[1]], words, offer)
  end
  return text.sorted_keys(found)
end
