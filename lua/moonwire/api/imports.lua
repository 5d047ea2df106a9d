--- Calls and events between mods. Each has its own VM, so data is copied.
local callback = require "moonwire.api.callback"
local mod = require "moonwire.api.mod"
local sys = require "moonwire.sys"
local text = require "moonwire.text"

local mw = mod.mw

local exported = {} ---@type table<string, function>

function mw.export(functions)
  mod.expect(functions, "table", "mw.export's argument")
  for name, fn in pairs(functions) do
    mod.expect(fn, "function", ('the export "%s"'):format(name))
    if exported[name] then text.fail('"%s" is already exported', name) end
    exported[name] = fn
  end
end

--- A denial crosses as its reason and text, after a flag, and is rebuilt on the other side.
local function flatten(...)
  local first = ...
  if callback.is_denial(first) then return true, first.reason, first.text end
  return false, ...
end

local function rebuild(denied, ...)
  if denied then return callback.deny(...) end
  return ...
end

---@param name string
---@return any ...
function mod.entries.export(name, ...)
  local fn = exported[name]
    or text.fail('%s exports no "%s" on the %s%s', mod.name, name, mod.side, text.instead(mod.side, exported))
  return flatten(callback.call("an export", fn, ...))
end

function mw.import(dependency)
  if mod.optional[dependency] and not mod.depends[dependency] then return nil end
  local slot = mod.dependency(dependency)
  return setmetatable({}, {
    __index = function(functions, name)
      functions[name] = function(...) return rebuild(sys.call(slot, "export", name, ...)) end
      return functions[name]
    end,
  })
end

function mw.emit(name, ...)
  mod.expect(name, "string", "mw.emit's name")
  local data = sys.encode("argument", ...)
  sys.defer(function() mod.node("emit", name, data) end)
end
