-- Checks that dependencies point one way, in the Lua and in the C. docs/internals/architecture.md has the layers.
-- Usage: lua5.4 scripts/layers.lua [ROOT]
-- It prints each violation with the lines that cause it, and exits with 1 if there is any.
local root = arg[1] or (arg[0]:match "^(.*)/" or ".") .. "/.."

---@param words string
---@return table<string, integer> positions
local function numbered(words)
  local positions, count = {}, 0
  for word in words:gmatch "%S+" do
    count = count + 1
    positions[word] = count
  end
  return positions
end

local LUA_LAYERS = numbered "shared sandbox node program"
local C_LAYERS =
  numbered "include os base wire audio link peer world sync store vm script server client api browser gateway fleet app"
local MAY_USE_THE_SYSTEM = numbered "os browser gateway fleet app"
local PORTABLE_HEADERS = numbered [[
  assert.h complex.h ctype.h errno.h fenv.h float.h inttypes.h iso646.h limits.h locale.h math.h setjmp.h signal.h
  stdalign.h stdarg.h stdatomic.h stdbool.h stddef.h stdint.h stdio.h stdlib.h stdnoreturn.h string.h tgmath.h
  threads.h time.h uchar.h wchar.h wctype.h
  lua.h luaconf.h lualib.h lauxlib.h lgc.h lmem.h ltable.h
  enet sodium sodium.h opus.h sqlite3.h yyjson.h zstd.h zstd_errors.h
]]

---@class Dependency
---@field from string the file that has the `require`, the include or the call
---@field line integer
---@field to string a file, or the name of a C module

local violations = {} ---@type string[]

---@param format string
---@param ... any
local function report(format, ...) violations[#violations + 1] = format:format(...) end

---@param dependency Dependency
---@return string
local function describe(dependency) return ("%s:%d uses %s"):format(dependency.from, dependency.line, dependency.to) end

---@param folder string under the root
---@return string[] paths sorted, and relative to the root
local function list_files(folder)
  local command = ("cd '%s' && find %s -type f"):format(root:gsub("'", [['\'']]), folder)
  local pipe, paths = assert(io.popen(command)), {}
  for path in pipe:lines() do
    paths[#paths + 1] = path
  end
  if not pipe:close() then report("cannot list %s/%s", root, folder) end
  table.sort(paths)
  return paths
end

---@param path string
---@return string
local function read(path)
  local file <close> = assert(io.open(root .. "/" .. path, "rb"))
  return file:read "a"
end

---@param source string
---@param position any an integer; the type checker takes the position captures of patterns for strings
---@return integer
local function line_at(source, position) return select(2, source:sub(1, position):gsub("\n", "")) + 1 end

---@param source string
---@param start integer the position of an opening quote
---@return integer position of the closing quote
local function closing_quote(source, start)
  local stops = "[\\" .. source:sub(start, start) .. "]"
  local position = source:find(stops, start + 1)
  while position and source:sub(position, position) == "\\" do
    position = source:find(stops, position + 2)
  end
  return position or #source
end

-- Circles

--- Finds the shortest chain of dependencies that leads from a node back to it.
---@param edges table<string, {target: string, dependency: Dependency}[]>
---@param start string
---@return table? last the chain's last step, which is linked to the earlier ones by `previous`
local function find_circle(edges, start)
  local queue, seen = { { node = start } }, {}
  for _, step in ipairs(queue) do
    for _, edge in ipairs(edges[step.node] or {}) do
      local next_step = { node = edge.target, dependency = edge.dependency, previous = step }
      if edge.target == start then return next_step end
      if not seen[edge.target] then queue[#queue + 1] = next_step end
      seen[edge.target] = true
    end
  end
end

--- Reports a circle for each node that lies on one, unless an earlier report already names that node.
---@param what string
---@param dependencies Dependency[]
---@param nodes_of fun(dependency: Dependency): string?, string? the two nodes that it joins; nothing if it is exempt
local function check_circles(what, dependencies, nodes_of)
  local edges, sources, reported = {}, {}, {}
  for _, dependency in ipairs(dependencies) do
    local source, target = nodes_of(dependency)
    if source and source ~= target then
      if not edges[source] then sources[#sources + 1] = source end
      edges[source] = edges[source] or {}
      table.insert(edges[source], { target = target, dependency = dependency })
    end
  end
  for _, start in ipairs(sources) do
    local step, names, lines = not reported[start] and find_circle(edges, start), {}, {}
    while step and step.previous do
      reported[step.node] = true
      table.insert(names, 1, step.node)
      table.insert(lines, 1, "\n  " .. describe(step.dependency))
      step = step.previous
    end
    if step then
      report("a circle among %s: %s -> %s%s", what, start, table.concat(names, " -> "), table.concat(lines))
    end
  end
end

-- Lua

--- Lists the quoted strings of a Lua file, skipping its comments and long strings.
---@param source string
---@return {text: string, position: integer}[]
local function quoted_strings(source)
  local strings, position = {}, source:find "[\"'%[%-]"
  while position do
    local level, last = source:match("^%-%-%[(=*)%[", position) or source:match("^%[(=*)%[", position), position
    if level then
      last = source:find("]" .. level .. "]", position, true) or #source
    elseif source:find("^%-%-", position) then
      last = source:find("\n", position) or #source
    elseif source:find("^[\"']", position) then
      last = closing_quote(source, position)
      strings[#strings + 1] = { text = source:sub(position + 1, last - 1), position = position }
    end
    position = source:find("[\"'%[%-]", last + 1)
  end
  return strings
end

---@param path string
---@return string
local function module_of(path) return (path:gsub("^lua/", ""):gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")) end

--- Any string that names a module is a dependency, since it may reach `require` later.
--- A string that ends in a dot, as in `require("moonwire.a." .. name)`, stands for every module that starts with it.
---@param paths string[]
---@return Dependency[]
local function lua_dependencies(paths)
  local dependencies = {}
  for _, path in ipairs(paths) do
    local source = path:find "%.lua$" and read(path) or ""
    for _, quoted in ipairs(quoted_strings(source)) do
      local name = quoted.text
      local function add(to)
        table.insert(dependencies, { from = path, line = line_at(source, quoted.position), to = to })
      end
      if name:find "^moonwire%.sys%f[.\0]" then add(name) end
      for _, other in ipairs(name:find "^moonwire%.%a" and paths or {}) do
        local module = module_of(other)
        if module == name or (name:find "%.$" and module:sub(1, #name) == name) then add(other) end
      end
    end
  end
  return dependencies
end

--- Mods' specs require these two modules by name, so they lie at the top. Each counts as a file of its layer.
local PUBLIC_MODULES = {
  ["lua/moonwire/test.lua"] = "lua/moonwire/program/harness/test.lua",
  ["lua/moonwire/text.lua"] = "lua/moonwire/shared/text.lua",
}

---@param path string
---@return string
local function logical_path(path) return PUBLIC_MODULES[path] or path end

---@param path string
---@return string?
local function lua_layer(path) return logical_path(path):match "^lua/moonwire/(%w+)/" end

--- Compares two files in the deepest folder that holds both. There each sub-folder is a node, with all that is under
--- it, and the folder's own files are one more. A folder's init.lua assembles its sub-folders, so it may use them all.
---@param dependency Dependency
---@return string?, string?
local function lua_folders(dependency)
  local from, to, common = logical_path(dependency.from), logical_path(dependency.to), ""
  for folder in from:gmatch "[^/]+/" do
    if to:sub(#common + 1, #common + #folder) ~= folder then break end
    common = common .. folder
  end
  if from == common .. "init.lua" then return end
  return common .. (from:match("^[^/]+/", #common + 1) or ""), common .. (to:match("^[^/]+/", #common + 1) or "")
end

local function check_lua()
  local paths, allowed = list_files "lua/moonwire", {}
  for _, path in ipairs(paths) do
    if not LUA_LAYERS[lua_layer(path)] then report("%s is in none of the Lua layers", path) end
  end
  for _, dependency in ipairs(lua_dependencies(paths)) do
    local from, to = lua_layer(dependency.from), lua_layer(dependency.to)
    if dependency.to:find "^moonwire%.sys" then
      if from == "shared" then report("shared must be pure: %s", describe(dependency)) end
    elseif LUA_LAYERS[from] and LUA_LAYERS[to] and LUA_LAYERS[from] < LUA_LAYERS[to] then
      report("%s may not use %s: %s", from, to, describe(dependency))
    else
      allowed[#allowed + 1] = dependency
    end
  end
  check_circles("Lua folders", allowed, lua_folders)
  check_circles("Lua files", allowed, function(dependency) return dependency.from, dependency.to end)
end

-- C

--- Blanks a C file's comments, and its strings unless they are on a preprocessor line. Line numbers do not change.
---@param source string
---@return string
local function c_code(source)
  local parts, done, position = {}, 0, source:find "[\"'/#]"
  while position do
    local _, last = source:find("^/%*.-%*/", position)
    last = last or select(2, source:find("^//[^\n]*", position))
    last = last or source:find("^[\"']", position) and closing_quote(source, position)
    if last then
      parts[#parts + 1] = source:sub(done + 1, position - 1) .. source:sub(position, last):gsub("[^\n]", " ")
      done = last
    end
    last = last or select(2, source:find('^#%s*include%s*["<][^">]*[">]', position)) or position
    position = source:find("[\"'/#]", last + 1)
  end
  return table.concat(parts) .. source:sub(done + 1)
end

---@param path string
---@return string?
local function c_layer(path) return path:match "^core/([^/]+)/" end

--- Reports the system headers that a file may not include, and adds its other includes to `dependencies`.
---@param path string
---@param code table<string, string> of every file
---@param dependencies Dependency[]
local function add_includes(path, code, dependencies)
  for position, bracket, name in code[path]:gmatch '()#%s*include%s*(["<])([^">]*)' do
    local dependency, is_ours = { from = path, line = line_at(code[path], position), to = name }, false
    for _, folder in ipairs { "core/include/", "core/", bracket == '"' and path:match "^.*/" or nil } do
      local candidate, count = folder .. name, 1
      while count > 0 do
        candidate, count = candidate:gsub("[^/.]+/%.%./", "", 1)
      end
      if code[candidate] then
        dependency.to, is_ours = candidate, true
      end
    end
    if is_ours then
      dependencies[#dependencies + 1] = dependency
    elseif not PORTABLE_HEADERS[name:match "^[^/]*"] and not MAY_USE_THE_SYSTEM[c_layer(path)] then
      report("a system header outside core/os, app, browser and gateway: %s", describe(dependency))
    end
  end
end

--- A header may declare functions that several .c files define, which hides them from the includes.
--- So a .c file also depends on the file that defines each function that it names.
---@param paths string[]
---@param code table<string, string>
---@param dependencies Dependency[]
local function add_calls(paths, code, dependencies)
  local sources, defined_in = {}, {}
  for _, path in ipairs(paths) do
    sources[#sources + 1] = path:find "%.c$" and path or nil
  end
  for _, path in ipairs(sources) do
    for before, name in ("\n" .. code[path]):gmatch "\n(%a[%w_ *]-)(mw_[%w_]+)%b()%s*{" do
      if not before:find "%f[%w]static " then defined_in[name] = path end
    end
  end
  for _, path in ipairs(sources) do
    local seen = { [path] = true }
    for position, name in code[path]:gmatch "()%f[%w_](mw_[%w_]+)" do
      local other = defined_in[name]
      if other and not seen[other] then
        seen[other] = true
        dependencies[#dependencies + 1] = { from = path, line = line_at(code[path], position), to = other }
      end
    end
  end
end

local function check_c()
  local paths, code, dependencies, allowed = {}, {}, {}, {}
  for _, path in ipairs(list_files "core") do
    if path:find "%.[ch]$" then
      paths[#paths + 1], code[path] = path, c_code(read(path))
      if not C_LAYERS[c_layer(path)] then report("%s is in none of the C layers", path) end
    end
  end
  for _, path in ipairs(paths) do
    add_includes(path, code, dependencies)
  end
  add_calls(paths, code, dependencies)
  for _, dependency in ipairs(dependencies) do
    local from, to = c_layer(dependency.from), c_layer(dependency.to)
    if C_LAYERS[from] and C_LAYERS[to] and C_LAYERS[from] < C_LAYERS[to] then
      report("core/%s may not use core/%s: %s", from, to, describe(dependency))
    else
      allowed[#allowed + 1] = dependency
    end
  end
  check_circles(
    "C files",
    allowed,
    function(dependency) return dependency.from:sub(1, -3), dependency.to:sub(1, -3) end
  )
end

check_lua()
check_c()
for _, violation in ipairs(violations) do
  io.stderr:write(violation, "\n")
end
os.exit(violations[1] == nil)
