--- Calls and events between mods. Each has its own VM, so data is copied.
local callback = require "moonwire.sandbox.callback"
local denials = require "moonwire.sandbox.denials"
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"

local mw = mod.mw

local exported = {} ---@type table<string, function>

function mw.export(functions)
  mod.expect(functions, "table", "mw.export's argument")
  for name, fn in pairs(functions) do
    mod.expect(name, "string", "an export's name")
    mod.expect(fn, "function", ('the export "%s"'):format(name))
    if exported[name] then text.fail('"%s" is already exported', name) end
    transaction.assign(exported, name, fn)
  end
end

--- A denial loses its metatable when it is copied to another VM. So an export's results are preceded by the position of
--- the denial among them, or 0, and the importer restores it.
local function mark_denial(...)
  local denial, place = transaction.find_denial(...)
  if denial then denial.text = denials.for_other_mod(denial).text end
  return place, ...
end

local function restore_denial(place, ...)
  if place > 0 then denials.from((select(place, ...))) end
  return ...
end

---@param name string
---@return any ...
function mod.entries.export(name, ...)
  local fn = exported[name]
    or text.fail('%s exports no "%s" on the %s%s', mod.name, name, mod.side, text.instead(name, exported))
  return mark_denial(callback.call("an export", fn, ...))
end

function mw.import(dependency)
  if mod.optional[dependency] and not mod.depends[dependency] then return nil end
  local slot = mod.dependency(dependency)
  return setmetatable({}, {
    __index = function(functions, name)
      functions[name] = function(...) return restore_denial(vms.call(slot, "export", name, ...)) end
      return functions[name]
    end,
  })
end

function mw.emit(name, ...)
  mod.expect(name, "string", "mw.emit's name")
  local data = plain.encode("argument", ...)
  transaction.cue(function() mod.node("emit", name, data) end, mod.name .. "." .. name)
end
