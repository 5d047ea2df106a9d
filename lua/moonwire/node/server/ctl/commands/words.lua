--- Reads the arguments of operators' commands, and formats values for their answers.
local Accounts = require "moonwire.node.server.accounts"
local duration = require "moonwire.shared.duration"
local format_date = require "moonwire.shared.format_date"
local lua_text = require "moonwire.shared.lua_text"
local plain = require "moonwire.sys.plain"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.text"

local words = {}

---@param word string
---@return boolean
function words.on_or_off(word)
  local on = text.booleans[word:lower()]
  if on == nil then text.fail('expected "on" or "off", not "%s"', word) end
  return on == true
end

--- Returns when a duration that starts now will end.
---@param word string a duration from now
---@return integer? ends in seconds since 1970; nil for "forever"
function words.end_of(word)
  if word == "forever" then return nil end
  local seconds = duration(word)
  if not seconds then
    text.fail('"%s" is no duration of up to 100 years; write one such as 90s, 30m, 12h, 7d, 2w or forever', word)
  end
  return os.time() + seconds
end

---@param seconds integer since 1970
---@return string
function words.date(seconds) return tostring(format_date("%FT%TZ", math.floor(seconds))) end

--- Returns what to add to the answer of a command that has saved an option, if the change will not last.
---@param server mw.Server
---@param key string
---@return string
function words.override_remark(server, key)
  if not server.options.overridden[key] then return "" end
  return "; but a flag or the config file sets it too, and wins when it is next read"
end

--- Makes the answer of a command that the moonwire program must finish, since it takes files or another process. See
--- program/cli/server/tasks.lua.
---@param server mw.Server
---@param task table its `kind`, and what that needs
---@return string text
---@return table data
function words.leave_to_program(server, task)
  if not server.has_program then error("only the moonwire program can do that, and this server is a game's", 0) end
  return "", { task = task }
end

--- Reads a list of accounts, and cuts it short unless the command was given --all.
---@generic T
---@param flags table<string, true>
---@param read fun(limit: integer): T[]
---@return T[] list
---@return string? remark to end the answer with, if there are more
function words.list_some(flags, read)
  if flags["--all"] then return read(math.maxinteger) end
  local list = read(Accounts.MAX_LISTED + 1)
  if #list <= Accounts.MAX_LISTED then return list end
  table.remove(list)
  return list, ("\nthose are the first %d; --all lists the rest too"):format(#list)
end

--- Shows a value that is inside a table, where a string needs its quotes.
---@param value any
---@param name_entity function?
---@return string
local function show_part(value, name_entity)
  return type(value) == "string" and ("%q"):format(value):gsub("\n", "n") or words.show(value, name_entity)
end

--- Shows a value as the operator would type it. A table starts with its list, and then has its other keys in order.
---@param value any
---@param name_entity (fun(entity: any): string)? by default, an entity is shown with its id
---@return string
function words.show(value, name_entity)
  if name_entity and plain.type(value) == "entity" then return name_entity(value) end
  if type(value) ~= "table" then
    return plain.type(value) == "player" and select(2, roster.facts(value)) or tostring(value)
  end
  local parts, keyed = {}, {}
  for index, part in ipairs(value) do
    parts[index] = show_part(part, name_entity)
  end
  for key, part in pairs(value) do
    if math.type(key) ~= "integer" or not parts[key] then
      local shown_key = lua_text.is_name(key) and key or "[" .. show_part(key, name_entity) .. "]"
      local shown = ("%s = %s"):format(shown_key, show_part(part, name_entity))
      keyed[#keyed + 1] = { number = type(key) == "number" and key or math.huge, shown = shown }
    end
  end
  table.sort(keyed, function(a, b) return a.number < b.number or a.number == b.number and a.shown < b.shown end)
  for _, entry in ipairs(keyed) do
    parts[#parts + 1] = entry.shown
  end
  return parts[1] and "{ " .. table.concat(parts, ", ") .. " }" or "{}"
end

return words
