--- The globals that a mod's code runs with. Nothing here leads to a file, a process or `moonwire.sys`.
local budget = require "moonwire.sys.budget"
local callback = require "moonwire.sandbox.callback"
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local tasks = require "moonwire.sandbox.tasks"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local MAX_CHUNK_BYTES = 256 * 1024
local VECTOR = debug.getmetatable(plain.vector_constructor()(0, 0))

local env = { _VERSION = _VERSION } ---@type table<string, any>
env._G = env

local BASE = [[assert error getmetatable ipairs pairs pcall rawequal rawget rawlen rawset select
  tonumber tostring type]]
for name in BASE:gmatch "%S+" do
  env[name] = _G[name]
end

-- The mod gets copies of the libraries, so that patching one does not affect the sandbox's own code.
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

--- A vector's metatable is hidden, but a mod may still put its own in that place, as on any other writable table.
--- `getmetatable` gives the word "vector" for it, which is taken back here so that a mod's own deep copy works.
function env.setmetatable(of, metatable)
  if type(metatable) == "table" and rawget(metatable, "__gc") ~= nil then error("mods cannot use __gc", 0) end
  if debug.getmetatable(of) == VECTOR then debug.setmetatable(of, nil) end
  return setmetatable(of, metatable == "vector" and VECTOR or metatable)
end

function env.collectgarbage(option)
  if option ~= nil and option ~= "collect" and option ~= "count" then
    error('collectgarbage takes "collect" or "count"', 0)
  end
  return collectgarbage(option or "collect")
end

--- The time budget cannot interrupt the compiler, so a chunk must be small. The name gets a "=", so that the chunk
--- cannot pass for a file in a traceback.
function env.load(chunk, name, _, globals)
  mod.expect(chunk, "string", "load's chunk")
  if #chunk > MAX_CHUNK_BYTES then text.fail("load takes at most %d KiB", MAX_CHUNK_BYTES // 1024) end
  return load(chunk, "=" .. tostring(name or "load"):gsub("^[@=]", ""), "t", globals or env)
end

-- Lua turns hooks off while it runs the message handler of an error that a hook raised. A mod's own handler could then
-- run for ever, so `budget.handler` skips it for an overrun.
function env.xpcall(fn, handler, ...)
  mod.expect(handler, "function", "xpcall's handler")
  return xpcall(fn, budget.handler(handler), ...)
end

-- Hooks also stay off in a coroutine that an overrun has killed, so closing it later could run for ever. The pcall
-- closes its to-be-closed variables before it dies, while the hooks still work.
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
    if select(2, transaction.prediction()) then return end -- a rerun
    local parts = table.pack(...)
    for index = 1, parts.n do
      parts[index] = tostring(parts[index])
    end
    mod.node("log", level, table.concat(parts, "\t"))
  end
  (level == "print" and env or mod.mw.log)[level] = write
end

return env
