--- The globals that a mod's code runs with. Nothing here leads to a file, a process or `moonwire.sys`.
local budget = require "moonwire.sys.budget"
local callback = require "moonwire.sandbox.callback"
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local tasks = require "moonwire.sandbox.tasks"
local text = require "moonwire.shared.text"

local MAX_CHUNK_BYTES = 256 * 1024

local env = { _VERSION = _VERSION } ---@type table<string, any>
env._G = env

local BASE = [[assert error getmetatable ipairs pairs pcall rawequal rawget rawlen rawset select
  tonumber tostring type]]
for name in BASE:gmatch "%S+" do
  env[name] = _G[name]
end

-- Copies, so that a mod which patches a library does not patch the code around it.
for _, name in ipairs { "coroutine", "math", "string", "table", "utf8" } do
  env[name] = {}
  for key, value in pairs(_G[name]) do
    env[name][key] = value
  end
end
string.dump, env.string.dump = nil, nil -- luacheck: ignore 122
setmetatable(string, { __index = env.string }) -- a function that a mod adds to `string` is a method too
getmetatable("").__metatable = "string"

function env.next(of, key) return next(plain.thaw(of), key) end

function env.setmetatable(of, metatable)
  if type(metatable) == "table" and rawget(metatable, "__gc") ~= nil then error("mods cannot use __gc", 0) end
  return setmetatable(of, metatable)
end

function env.collectgarbage(option)
  if option ~= nil and option ~= "collect" and option ~= "count" then
    error('collectgarbage takes "collect" or "count"', 0)
  end
  return collectgarbage(option or "collect")
end

--- Compiling cannot be interrupted, so a chunk is small. Its name cannot be a file's.
function env.load(chunk, name, _, globals)
  mod.expect(chunk, "string", "load's chunk")
  if #chunk > MAX_CHUNK_BYTES then text.fail("load takes at most %d KiB", MAX_CHUNK_BYTES // 1024) end
  return load(chunk, "=" .. tostring(name or "load"):gsub("^[@=]", ""), "t", globals or env)
end

-- Hooks are off while the handler of an overrun runs, so a mod's own handler is not called for one.
function env.xpcall(fn, handler, ...)
  mod.expect(handler, "function", "xpcall's handler")
  return xpcall(fn, budget.handler(handler), ...)
end

-- They stay off in a coroutine that an overrun has killed, so nothing in it may be left to close.
function env.coroutine.create(fn)
  mod.expect(fn, "function", "a coroutine's body")
  return coroutine.create(function(...) return callback.rethrow(pcall(fn, ...)) end)
end

function env.coroutine.wrap(fn)
  local thread = env.coroutine.create(fn)
  return function(...) return callback.rethrow(budget.switch(coroutine.resume, thread, ...)) end
end

function env.coroutine.yield(...)
  if tasks.owns(coroutine.running()) then error("a task cannot yield; wait with mw.sleep", 0) end
  return coroutine.yield(...)
end

for _, name in ipairs { "resume", "close" } do
  env.coroutine[name] = function(thread, ...)
    if tasks.owns(thread) then text.fail("a mod cannot %s a task", name) end
    return budget.switch(coroutine[name], thread, ...)
  end
end

mod.mw.log = {}
for _, level in ipairs { "print", "info", "warn", "error" } do
  local function write(...)
    local parts = table.pack(...)
    for index = 1, parts.n do
      parts[index] = tostring(parts[index])
    end
    mod.node("log", level, table.concat(parts, "\t"))
  end
  (level == "print" and env or mod.mw.log)[level] = write
end

local loaded = {} ---@type table<string, any>
local LOADING = {}

---@param name string
---@return string? path
local function find_script(name)
  local stem = name:gsub("%.", "/")
  return mod.scripts[stem .. ".lua"] and stem .. ".lua"
    or mod.scripts[stem .. "/init.lua"] and stem .. "/init.lua"
    or nil
end

---@param path string
---@return function
local function compile(path)
  local chunk, problem = load(text.without_bom(mod.scripts[path]), ("@%s/%s"):format(mod.name, path), "t", env)
  problem = problem or ""
  return chunk or error(problem:find ":%d+:" and problem or ("%s/%s:1: %s"):format(mod.name, path, problem), 0)
end

local compiled = {} ---@type table<string, function>

function env.require(name)
  mod.expect(name, "string", "a module's name")
  if name == "moonwire" then return mod.mw end
  local path = find_script(name)
  if not path then
    local known = { moonwire = true }
    for script in pairs(mod.scripts) do
      known[script:gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")] = true
    end
    if text.hint(name, known) ~= "" then text.fail('there is no module "%s"%s', name, text.hint(name, known)) end
    return text.fail(
      'there is no module "%s" on the %s; modules live in %s/ and shared/, as in require "shared.rules"',
      name,
      mod.side,
      mod.side
    )
  end
  if loaded[path] == LOADING then text.fail('"%s" requires itself, directly or through others', name) end
  if loaded[path] == nil then
    loaded[path] = LOADING
    local _ <close> = setmetatable({}, {
      __close = function() loaded[path] = loaded[path] ~= LOADING and loaded[path] or nil end,
    })
    local result = compiled[path](name)
    loaded[path] = result == nil or result
  end
  return loaded[path]
end

--- Runs this side's main script. All are compiled first: on a server, a syntax error in the client half
--- must fail the reload before any player gets it.
local function run_main()
  for _, path in ipairs(text.sorted_keys(mod.scripts)) do
    compiled[path] = compile(path)
  end
  local other_side = mod.side == "server" and "client" or "server"
  for path in pairs(mod.scripts) do
    if path:match "^[^/.]*" == other_side then
      mod.scripts[path], compiled[path] = nil, nil
    end
  end
  local main = compiled[find_script(mod.side)]
  if main then callback.rethrow(callback.try("the main script", main, env.require, mod.side)) end
end

return { run_main = run_main, globals = env }
