--- Splits a line for `ctl` into words, for the console, the host's `/ctl`, `mw_ctl` and the harness. Double quotes keep
--- a word's spaces; there are no escapes.
local text = require "moonwire.text"

--- Lua code is one word, with its quotes. So is a mod's whole command, which is then read as a player's would be.
---@param line string
---@param declarations {name: string, arguments: string?}[] of ctl's own commands
---@return string[]
return function(line, declarations)
  local name, rest = text.first_word(line)
  for _, command in ipairs(declarations) do
    if command.name == name then
      local mod, code = text.first_word(rest)
      local has_code = command.arguments == "MOD CODE..." and code:find "%S"
      return has_code and { name, mod, text.trim(code) } or text.words(line)
    end
  end
  return { name and text.trim(line) }
end
