--- The values of `secret` settings. They have a table of their own in the database, and are never in the world. So
--- nothing that sends, lists, traces or restores settings meets one, even after a schema has dropped the word.
local db = require "moonwire.sys.db"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"
local types = require "moonwire.shared.schema.types"
local vms = require "moonwire.sys.vms"

--- A shorter value would be found, and hidden, all over the log.
local MIN_BYTES = 4

---@class mw.Secrets
---@field redactor mw.Redactor
---@field running mw.Running
local Secrets = {}
Secrets.__index = Secrets

---@param server mw.Server
---@return mw.Secrets
function Secrets.new(server)
  return setmetatable({ redactor = server.outbox.redactor, running = server.running }, Secrets)
end

--- Has the saved secrets hidden from now on, whether or not a script reads them.
function Secrets:load()
  for _, row in ipairs(sql.checked("secrets", "true")) do
    self.redactor:add(row[3])
  end
end

--- Returns the value that the operator gave a secret, under its name or an earlier one.
---@param mod string
---@param field mw.Field
---@return string?
local function read(mod, field)
  for _, name in ipairs { field.name, table.unpack(field.was or {}) } do
    local value = sql.value("SELECT value FROM secrets WHERE mod = ? AND name = ?", mod, name)
    if value then return value end
  end
end

--- Returns a secret's value, or "" if it has none.
---@param mod string
---@param field mw.Field
---@param former string? the setting's value from before it was declared secret
---@return string
function Secrets:get(mod, field, former)
  local value = read(mod, field) or former or ""
  if #value >= MIN_BYTES then self.redactor:add(value) end
  return value
end

--- Saves a secret, and tells its mod. No error quotes the value.
---@param mod mw.Generation
---@param field mw.Field
---@param value string "" clears it
function Secrets:set(mod, field, value)
  local problem = types.problem(field.type, value)
  if value ~= "" and #value < MIN_BYTES then problem = ("a secret has at least %d bytes"):format(MIN_BYTES) end
  if problem then text.fail("%s.%s cannot take that value: %s", mod.name, field.name, problem) end
  if value == read(mod.name, field) then return end
  self.redactor:add(value)
  for _, name in ipairs(field.was or {}) do
    db.write("DELETE FROM secrets WHERE mod = ? AND name = ?", mod.name, name)
  end
  sql.put("secrets", mod.name, field.name, value)
  vms.call(mod.slot, "fire", "setting", field.name)
end

--- Erases the secrets that no running schema declares.
---@param only string? the mod; by default all that run
---@param erased string[] gains their names
function Secrets:purge(only, erased)
  for _, row in ipairs(db.read "SELECT mod, name FROM secrets ORDER BY mod, name") do
    local mod, declared = self.running.by_name[row[1]], {}
    for _, field in ipairs(mod and mod.schema.settings or {}) do
      for _, name in ipairs(field.secret and { field.name, table.unpack(field.was or {}) } or {}) do
        declared[name] = true
      end
    end
    if not declared[row[2]] and (only == row[1] or mod and not only) then
      db.write("DELETE FROM secrets WHERE mod = ? AND name = ?", row[1], row[2])
      erased[#erased + 1] = ("the secret %s.%s"):format(row[1], row[2])
    end
  end
end

return Secrets
