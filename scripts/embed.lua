-- Compiles Lua modules into the C array that core/vm/embedded.h declares.
-- Any other file, and the editor's definitions of the mod API, becomes a module that returns its contents.
-- With --source a module is its text less its lines of comment and its indentation, which compresses much better
-- than its bytecode.
-- Usage: lua5.4 embed.lua [--source] OUTPUT.c ROOT FILE...
local as_source = arg[1] == "--source" and table.remove(arg, 1)
local output, root = arg[1], arg[2]
local arrays, entries = {}, {}

local function read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

local function embed(name, path, source)
  local code, number = string.dump(assert(load(source, "@" .. path))), #arrays + 1
  if as_source then
    local bare = ("\n" .. source):gsub("\n *%-%-[^\n]*", "\n"):sub(2)
    local flush = bare:gsub("\n +", "\n")
    if string.dump(assert(load(flush, "@" .. path))) == code then bare = flush end -- unless a long string is indented
    assert(string.dump(assert(load(bare, "@" .. path))) == code, path .. " has a line that only looks like a comment")
    code = bare
  end
  local bytes = code:gsub(".", function(char) return char:byte() .. (char == "\0" and ",\n" or ",") end)
  arrays[number] = ("static const unsigned char module_%d[] = {%s};\n"):format(number, bytes)
  entries[number] = ('{"%s", "@%s", module_%d, %d},\n'):format(name, path, number, #code)
end

for index = 3, #arg do
  local path = arg[index]:sub(#root + 2)
  local name = path:gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  if path == "types/moonwire.lua" then name = "moonwire.api_definitions" end
  local is_code = path:find "^moonwire/.*%.lua$"
  embed(name, path, is_code and read(arg[index]) or ("return %q"):format(read(arg[index])))
end

local file = assert(io.open(output, "wb"))
assert(file:write('#include "vm/embedded.h"\n', table.concat(arrays)))
assert(file:write("const mw_embedded_module mw_embedded_modules[] = {\n", table.concat(entries), "{0, 0, 0, 0}};\n"))
assert(file:close())
