--- The one object that the sandbox's modules share. It holds what this VM knows about its mod, the `mw` table that the
--- mod sees, and the entries that the core and the trusted VM call.
local arguments = require "moonwire.sandbox.arguments"
local text = require "moonwire.text"
local vms = require "moonwire.sys.vms"

---@class mw.Boot what the trusted VM tells a new generation
---@field name string
---@field slot integer
---@field side "server"|"client"
---@field build string
---@field seed integer[]?
---@field me integer?
---@field scripts table<string, string>
---@field tables table<string, mw.TableInfo>
---@field settings integer? the id of their table; a client-only mod has none
---@field setting_names string[]
---@field secrets table<string, {name: string, was: string[]?}> the settings that are `secret`
---@field settings_version integer
---@field messages table<string, mw.MessageInfo>
---@field depends table<string, integer> the slot of each dependency's VM
---@field inherits boolean? there is a previous generation; see `carry`
---@field foreign_state string? what it carried, encoded, if it ran on another host
---@field is_rollback boolean?
---@field optional table<string, string>
---@field traced boolean?
---@field is_preflight boolean? a server is running the client half, only to see whether it loads

---@class mw.TableInfo
---@field id integer
---@field places table<string, string> where each viewer field is declared
---@field version integer
---@field fields table<string, "plain"|"viewer">

---@class mw.MessageInfo
---@field id integer
---@field name string
---@field kind string
---@field by mw.By?
---@field predicted boolean?
---@field place string? where it is declared
---@field fields string[]
---@field subject string? the first field that holds an entity
---@field needs_subject boolean? that field is not optional

---@class mw.Mod: mw.Boot
---@field started boolean `load` has run; before that no timer or listener does
---@field mw table what `require "moonwire"` returns
---@field server table the part of it that only a server has
---@field client table the part that only a client has
---@field entries table<string, function> what the core and the trusted VM call
local mod = { started = false, mw = {}, server = {}, client = {}, entries = {} }

--- Calls a service of the trusted VM.
---@param service string
---@param ... any
---@return any ...
function mod.node(service, ...) return vms.call(0, "service", service, mod.name, ...) end

local READING_SERVICES = { asset = true, date = true, pace = true, translate = true, utc = true }

--- Replaces `mod.node` in a preflight, which must leave no trace on the server, and so gets only services that read.
---@param service string
---@param ... any
---@return any ...
local function preflight_node(service, ...)
  if READING_SERVICES[service] then return vms.call(0, "service", service, mod.name, ...) end
end

--- Takes in what the trusted VM says about the mod.
---@param boot mw.Boot
function mod.configure(boot)
  for key, value in pairs(boot) do
    mod[key] = value
  end
  if boot.is_preflight then mod.node = preflight_node end
end

mod.expect = arguments.expect

---@param name string
---@return integer slot
function mod.dependency(name)
  return mod.depends[name] or text.fail('"%s" is not in this mod\'s "depends"%s', name, text.instead(name, mod.depends))
end

--- Looks up "name" in this mod's schema, or "other.name" in a dependency's.
---@param section "tables"|"messages"
---@param name string
---@return any
function mod.declared(section, name)
  local own = mod[section][name]
  if own then return own end
  local what = section == "tables" and "entity type" or "message"
  mod.expect(name, "string", "the name of the " .. what)
  local other, short = name:match "^(.*)%.(.*)$"
  if other then return vms.call(mod.dependency(other), "declared", section, short) end
  text.fail('the schema of %s has no %s "%s"%s', mod.name, what, name, text.instead(name, mod[section]))
end

mod.entries.declared = mod.declared

local carried = {} ---@type {name: string, save: (fun(): any), restore: fun(saved: any, has_functions: boolean)}[]

--- Registers state that goes from one generation to the next. Saving must change nothing: the reload may yet fail.
---@param name string
---@param save fun(): any tables and what is in them are copied
---@param restore fun(saved: any, has_functions: boolean)
function mod.carry(name, save, restore) carried[#carried + 1] = { name = name, save = save, restore = restore } end

--- The old generation hands over all its registered state.
function mod.entries.export_state()
  local parts = {}
  for _, part in ipairs(carried) do
    parts[part.name] = part.save()
  end
  vms.offer_kept(parts)
end

--- The new generation takes a copy of that state.
function mod.import_state()
  local parts, has_functions = vms.take_kept(mod.foreign_state)
  mod.foreign_state = nil
  for _, part in ipairs(carried) do
    part.restore(parts[part.name], has_functions)
  end
end

return mod
