--- `ctl trace` and `--trace`: a line for each send, effect and drop, with this machine's role in it.
local mod = require "moonwire.sandbox.mod"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.text"
local world = require "moonwire.sys.world"

local trace = {}

---@param value any
---@return string
local function show(value)
  if type(value) == "string" then return ("%q"):format(text.cut(mod.node("redact", value) or value, 40)) end
  if type(value) ~= "table" then return tostring(value) end
  local parts = {}
  for key, part in pairs(value) do
    parts[#parts + 1] = ("%s=%s"):format(key, show(part))
  end
  table.sort(parts)
  return text.cut("{" .. table.concat(parts, " ") .. "}", 200)
end

--- This machine's role for an entity. A client is the owner of what its player owns, directly or through an ancestor,
--- and a proxy for everything else.
---@param entity table?
---@return "server"|"owner"|"proxy"
local function role(entity)
  if mod.side == "server" then return "server" end
  while entity and entity.owner ~= mod.mw.me do
    entity = entity.parent
  end
  return entity and "owner" or "proxy"
end

---@param verb "send"|"effect"|"drop"
---@param what string
---@param fields table? the message's
---@param entity table? what it is about
function trace.line(verb, what, fields, entity)
  mod.node("trace", ("%s %s %s%s"):format(role(entity), verb, what, fields and " " .. show(fields) or ""))
end

--- Logs a line about a message, if this mod is traced.
---@param verb "send"|"effect"|"drop"
---@param info mw.MessageInfo
---@param detail string
---@param fields table?
function trace.message(verb, info, detail, fields)
  if mod.traced then trace.line(verb, info.name .. detail, fields, fields and info.subject and fields[info.subject]) end
end

--- Logs a committed change to one of this mod's entities.
---@param change string
---@param entity table
---@param field string?
function trace.change(change, entity, field)
  local what = field and ("%s.%s = %s"):format(entity, field, show(entity[field])) or ("%s %s"):format(change, entity)
  trace.line("effect", what, nil, entity)
  if mod.side == "server" and (not field or world.is_sent(entity, field)) then
    trace.line("send", ("%s, to %d watching"):format(what, sync.watchers(entity)))
  end
end

--- The core reports a prediction that the server's state has shown to be wrong.
---@param guess "spawn"|"change"|"despawn"
---@param entity table
---@param field string?
---@param shown any
function mod.entries.corrected(guess, entity, field, shown)
  if not mod.traced then return end
  local what = ("%s was shown as despawned, and is not"):format(entity)
  if guess == "change" then
    what = ("%s.%s was shown as %s, and is %s"):format(entity, field, show(shown), show(entity[field]))
  elseif guess == "spawn" then
    what = ("%s was shown as spawned, and %s"):format(entity, entity.exists and "has other values" or "is not")
  end
  trace.line("effect", "correction: " .. what, nil, entity)
end

return trace
