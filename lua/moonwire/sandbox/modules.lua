--- A mod's `require`, and the run of its main script.
local callback = require "moonwire.sandbox.callback"
local env = require "moonwire.sandbox.environment"
local mod = require "moonwire.sandbox.mod"
local text = require "moonwire.text"

local modules = {}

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

---@param name string the mod's
---@param path string
---@param source string
---@return function
local function compile(name, path, source)
  text.refuse_utf16(name .. "/" .. path, source)
  local chunk, problem = load(text.without_bom(source), ("@%s/%s"):format(name, path), "t", env)
  problem = problem or ""
  return chunk or error(problem:find ":%d+:" and problem or ("%s/%s:1: %s"):format(name, path, problem), 0)
end

local compiled_ahead = {} ---@type table<string, {source: string, chunk: function}> by path

--- Compiles scripts in a spare VM, before it knows its generation. Each is used only if that has the same text.
---@param name string the mod's
---@param scripts table<string, string>
function mod.entries.compile_ahead(name, scripts)
  for path, source in pairs(scripts) do
    compiled_ahead[path] = { source = source, chunk = compile(name, path, source) }
  end
end

--- Raises for a module that is not there, with the nearest name or else where modules belong.
---@param name string
local function fail_missing(name)
  local known = { moonwire = true }
  for script in pairs(mod.scripts) do
    known[script:gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")] = true
  end
  if text.hint(name, known) ~= "" then text.fail('there is no module "%s"%s', name, text.hint(name, known)) end
  if name:find "^%a*json$" then text.fail('there is no module "%s"; use mw.json', name) end
  local advice = ('modules live in %s/ and shared/, as in require "shared.rules"'):format(mod.side)
  text.fail('there is no module "%s" on the %s; %s', name, mod.side, advice)
end

local compiled = {} ---@type table<string, function>

function env.require(name)
  mod.expect(name, "string", "a module's name")
  if name == "moonwire" then return mod.mw end
  local path = find_script(name)
  if not path then return fail_missing(name) end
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

--- Runs this side's main script. Every script is compiled first, the other side's too, so that a syntax error in the
--- client half fails the reload on the server before any player gets it.
function modules.run_main()
  for _, path in ipairs(text.sorted_keys(mod.scripts)) do
    local source, ahead = mod.scripts[path], compiled_ahead[path]
    compiled[path] = ahead and ahead.source == source and ahead.chunk or compile(mod.name, path, source)
  end
  compiled_ahead = {}
  local other_side = mod.side == "server" and "client" or "server"
  for path in pairs(mod.scripts) do
    if path:match "^[^/.]*" == other_side then
      mod.scripts[path], compiled[path] = nil, nil
    end
  end
  local main = compiled[find_script(mod.side)]
  if main then callback.rethrow(callback.try("the main script", main, env.require, mod.side)) end
end

return modules
