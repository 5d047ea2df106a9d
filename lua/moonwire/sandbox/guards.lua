--- Guards: the `by` clause that says who may send a message or type a command. It names a built-in guard or an
--- `mw.guard`.
local budget = require "moonwire.sys.budget"
local callback = require "moonwire.sandbox.callback"
local denials = require "moonwire.sandbox.denials"
local mod = require "moonwire.sandbox.mod"
local overruns = require "moonwire.sandbox.overruns"
local text = require "moonwire.text"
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

function mod.mw.guard(name, fn)
  mod.expect(name, "string", "mw.guard's name")
  mod.expect(fn, "function", "mw.guard's function")
  if own[name] or built_in[name] then text.fail('there already is a guard "%s"', name) end
  transaction.assign(own, name, fn)
end

---@param name string
---@return boolean
function mod.entries.has_guard(name) return own[name] ~= nil end

--- A guard passes only by returning true.
---@param ... any a guard's results
---@return mw.Denial? denial nil if it passed
local function to_denial(...) return denials.among(...) or ... ~= true and denials.new "forbidden" or nil end

--- Runs one of this mod's guards for a dependant. The denial is returned in its two parts, since its metatable cannot
--- be copied to another VM.
---@param name string
---@return string? reason nil if it passed
---@return mw.Text? text
function mod.entries.guard(name, ...)
  local denial = to_denial(callback.call("a guard", own[name], ...))
  if denial then return denial.reason, denials.for_other_mod(denial).text end
end

--- Finds a guard by name. This mod's own comes before a dependency's, unless the name is "dependency.guard".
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
        return reason and denials.new(reason, why) or true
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
  local hint = near and ("%s It is at %s"):format(text.hint(by.name, own), overruns.place_of(near))
    or text.hint(by.name, built_in):gsub("^$", "; a role is written role(" .. by.name .. ")")
  return ('%s is by "%s", but there is no such mw.guard%s'):format(what, by.name, hint)
end

--- Checks a player against a `by` clause, inside the caller's transaction.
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
  if own[by.name] then return to_denial(budget.call("a guard", guard, player, table.unpack(values, 1, #by.args))) end
  return to_denial(guard(player, table.unpack(values, 1, #by.args)))
end

--- Returns a handler that checks a `by` clause before it calls `fn`. Every predicted input is usually by an owner, so
--- that guard is called directly.
---@param by mw.By
---@param fn function
---@return function
function guards.wrap(by, fn)
  if by.name == "anyone" then return fn end
  local owned = by.name == "owner" and by.args[1]
  local is_owner = built_in.owner
  return function(player, fields, down)
    local denial = not (owned and is_owner(player, fields[owned])) and guards.check(by, player, fields)
    if denial then return denial end
    return fn(player, fields, down)
  end
end

--- Like `check`, on a client that is predicting. A guard that only the server can ask is taken to pass.
---@param by mw.By
---@param player table
---@param fields table
---@return mw.Denial? denial
function guards.foresee(by, player, fields)
  if by.name == "host" or by.name == "role" or not find(by.name) then return nil end
  return guards.check(by, player, fields)
end

return guards
