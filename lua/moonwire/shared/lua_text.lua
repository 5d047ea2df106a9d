--- Writes plain data as Lua source.
local text = require "moonwire.text"

local KEYWORDS = text.word_set [[
  and break do else elseif end false for function goto if in local nil not or repeat return then true until while
]]

local lua_text = {}

--- A text stays as it is, unless it has characters that a terminal or an editor would obey.
---@param value string
---@return string
function lua_text.string(value)
  local unusual = text.clean(value) == value and '["\\]' or '[%c"\\\x7F-\xFF]'
  local function escape(char)
    return char:find '["\\]' and "\\" .. char or char == "\n" and "\\n" or ("\\x%02X"):format(char:byte())
  end
  return '"' .. value:gsub(unusual, escape) .. '"'
end

---@param value number
---@return string
function lua_text.number(value)
  if math.type(value) == "integer" then return ("%q"):format(value) end
  if value ~= value or math.abs(value) == math.huge then return value ~= value and "0 / 0" or ("%q"):format(value) end
  return tonumber(tostring(value)) == value and tostring(value) or ("%.17g"):format(value)
end

---@param name any
---@return boolean
function lua_text.is_name(name)
  return type(name) == "string" and name:find "^[%a_][%w_]*$" ~= nil and not KEYWORDS[name]
end

---@param value any
---@param special (fun(value: any): string?)? writes some values its own way
---@return string
function lua_text.value(value, special)
  local own = special and special(value)
  if own then return own end
  if type(value) == "string" then return lua_text.string(value) end
  if type(value) == "number" then return lua_text.number(value) end
  if type(value) ~= "table" then return tostring(value) end
  local parts, keyed = {}, {}
  for index, part in ipairs(value) do
    parts[index] = lua_text.value(part, special)
  end
  for key, part in pairs(value) do
    if math.type(key) ~= "integer" or not parts[key] then
      local written = lua_text.value(key, special)
      local is_bare = lua_text.is_name(key) and written == '"' .. key .. '"'
      keyed[#keyed + 1] = ("%s = %s"):format(is_bare and key or "[" .. written .. "]", lua_text.value(part, special))
    end
  end
  table.sort(keyed)
  table.move(keyed, 1, #keyed, #parts + 1, parts)
  return parts[1] and "{ " .. table.concat(parts, ", ") .. " }" or "{}"
end

--- Writes a file that returns a table, with a line for each key.
---@param comment string
---@param values table<string, any>
---@return string
function lua_text.file(comment, values)
  local lines = { "-- " .. comment, "return {" }
  for _, key in ipairs(text.sorted_keys(values)) do
    lines[#lines + 1] = ("  %s = %s,"):format(key, lua_text.value(values[key]))
  end
  return table.concat(lines, "\n") .. "\n}\n"
end

return lua_text
