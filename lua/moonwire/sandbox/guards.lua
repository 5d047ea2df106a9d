--- The `by` of a message or command.
local callback = require "moonwire.sandbox.callback"
local mod = require "moonwire.sandbox.mod"
local text = require "moonwire.shared.text"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"

local guards = {}

---@type table<string, function>
local own = {}

---@type table<string, fun(player: table, argument: any): boolean>
local built_in = {
  anyone = function() return true end,
  host = function(player) return mod.node("is_host", player.id) end,
  role = function(player, role) return player:has_role(role) end,
  owner = function(player, entity)
    while entity and entity.owner ~= player do
      entity = entity.parent
    end
    return entity ~= nil
  end,
}

function mod.server.guard(name, fn)
  mod.expect(name, "string", "mw.guard's name")
  mod.expect(fn, "function", "mw.guard's function")
  if own[name] or built_in[name] then text.fail('there already is a guard "%s"', name) end
  transaction.assign(own, name, fn)
end

---@param name string
---@return boolean
function mod.entries.has_guard(name) return own[name] ~= nil end

---@param ... any a guard's results
---@return mw.Denial? denial nil if it passed
local function verdict_of(...) return callback.denial_in(...) or ... ~= true and callback.deny "forbidden" or nil end

--- A denial cannot cross to another VM as it is.
---@param name string
---@return string? reason nil if it passed
---@return string? text
function mod.entries.guard(name, ...)
  local denial = verdict_of(callback.call("a guard", own[name], ...))
  if denial then return denial.reason, denial.text end
end

--- This mod's guard comes before a dependency's, unless it is written "dependency.guard".
---@param name string
---@return function?
local function find(name)
  if built_in[name] or own[name] then return built_in[name] or own[name] end
  local only, short = name:match "^(.*)%.(.*)$"
  for _, dependency in ipairs(text.sorted_keys(mod.depends)) do
    local slot = mod.depends[dependency]
    if (only or dependency) == dependency and vms.call(slot, "has_guard", short or name) then
      return function(...)
        local reason, why = vms.call(slot, "guard", short or name, ...)
        return reason and callback.deny(reason, why) or true
      end
    end
  end
end

---@param by mw.By
---@param what string
---@return string? warning
function guards.warning(by, what)
  if find(by.name) then return nil end
  local near = own[text.nearest(by.name, own)]
  local hint = near and ("%s It is at %s"):format(text.hint(by.name, own), callback.place_of(near))
    or text.hint(by.name, built_in):gsub("^$", "; a role is written role(" .. by.name .. ")")
  return ('%s is by "%s", but there is no such mw.guard%s'):format(what, by.name, hint)
end

--- Runs inside the caller's transaction.
---@param by mw.By
---@param player table
---@param fields table the message, or the command's arguments
---@return mw.Denial? denial nil if the player passes
function guards.check(by, player, fields)
  if by.name == "anyone" then return nil end
  local guard = find(by.name) or text.fail('no mw.guard "%s" is defined in this mod or its dependencies', by.name)
  local values = {}
  for index, name in ipairs(by.args) do
    values[index] = by.name == "role" and name or fields[name]
  end
  return verdict_of(guard(player, table.unpack(values, 1, #by.args)))
end

return guards
