-- Compiles Lua modules into the C array that core/script/embedded.h declares.
-- Usage: lua5.4 embed.lua OUTPUT.c ROOT FILE...
local output, root = arg[1], arg[2]
local arrays, entries = {}, {}

for index = 3, #arg do
  local path = arg[index]:sub(#root + 2)
  local file <close> = assert(io.open(arg[index], "rb"))
  local code = string.dump(assert(load(file:read "a", "@" .. path)))
  local name = path:gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  local bytes = code:gsub(".", function(char) return char:byte() .. (char == "\0" and ",\n" or ",") end)
  arrays[#arrays + 1] = ("static const unsigned char module_%d[] = {%s};\n"):format(index, bytes)
  entries[#entries + 1] = ('{"%s", module_%d, %d},\n'):format(name, index, #code)
end

local file = assert(io.open(output, "wb"))
assert(file:write('#include "script/embedded.h"\n', table.concat(arrays)))
assert(file:write("const mw_embedded_module mw_embedded_modules[] = {\n", table.concat(entries), "{0, 0, 0}};\n"))
assert(file:close())
