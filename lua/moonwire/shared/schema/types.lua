--- Gives meaning to the types in a schema, and checks defaults against them.
local text = require "moonwire.text"

local MAX_SIZE, MAX_NAMES, MAX_STEPS = 65000, 256, 2 ^ 32

---@class mw.Type
---@field kind "bool"|"int"|"float"|"vector"|"string"|"bytes"|"enum"|"player"|"entity"|"list"|"record"|"value"
---@field optional boolean?
---@field low number?
---@field high number?
---@field step number?
---@field is_room boolean? of the built-in field that says which room an entity is in
---@field angle boolean? a float that wraps round its range
---@field size integer? the most bytes or items; a vector's dimensions
---@field target string? "mod.Type", for a reference to one type of entity
---@field element mw.Type?
---@field fields mw.Field[]? a record's fields, or an enum's names
---@field saved boolean? an entity type
---@field version integer? likewise
---@field name string? likewise
---@field saved_as string? likewise
---@field hidden boolean? an entity type that left the schema

---@class mw.Field
---@field name string
---@field type mw.Type?
---@field default any
---@field server boolean?
---@field viewer boolean?
---@field clamp boolean?
---@field angle boolean? only until it is moved to the type
---@field position boolean?
---@field index boolean?
---@field transient boolean?
---@field secret boolean?
---@field was string[]? its earlier names
---@field stream number? samples a second
---@field hidden boolean?

---@class mw.Scope
---@field file mw.Source
---@field find fun(node: mw.SyntaxNode): mw.Type a declared record or entity type

local types = {}

---@param scope mw.Scope
---@param node mw.SyntaxNode
---@param ok any
---@param usage string
local function require_form(scope, node, ok, usage)
  if not ok then scope.file:fail(node.at, "write this type as %s", usage) end
end

---@param node mw.SyntaxNode?
---@return number?
local function plain_number(node) return node and not node.high and not node.per and node.number or nil end

---@param scope mw.Scope
---@param range mw.SyntaxNode
local function check_range(scope, range)
  if range.number > range.high then scope.file:fail(range.at, "the range %s..%s is empty", range.number, range.high) end
  if range.high + 0.0 - range.number == math.huge then scope.file:fail(range.at, "this range is too wide") end
end

---@param scope mw.Scope
---@param node mw.SyntaxNode?
---@param owner mw.SyntaxNode
---@param usage string
---@return integer
local function size_of(scope, node, owner, usage)
  local size = plain_number(node)
  require_form(scope, owner, math.type(size) == "integer", usage)
  if size < 1 or size > MAX_SIZE then scope.file:fail(owner.at, "the size must be from 1 to %d", MAX_SIZE) end
  return size --[[@as integer]]
end

---@type table<string, fun(scope: mw.Scope, node: mw.SyntaxNode, args: mw.SyntaxNode[]): mw.Type>
local builders = {}

for _, kind in ipairs { "bool", "player", "entity", "value" } do
  builders[kind] = function(scope, node, args)
    require_form(scope, node, #args == 0, kind .. ", with no arguments")
    return { kind = kind }
  end
end

function builders.int(scope, node, args)
  if #args == 0 then return { kind = "int" } end
  local range = args[1]
  local whole = #args == 1
    and range.high
    and math.type(range.number) == "integer"
    and math.type(range.high) == "integer"
  require_form(scope, node, whole, "int or int(a..b), with whole numbers of 64 bits")
  check_range(scope, range)
  return { kind = "int", low = range.number, high = range.high }
end

for name, size in pairs { float = false, vec2 = 2, vec3 = 3 } do
  builders[name] = function(scope, node, args)
    local type = { kind = size and "vector" or "float", size = size or nil }
    if #args == 0 then return type end
    local range, step = args[1], plain_number(args[2])
    require_form(
      scope,
      node,
      range.high and #args == (step and 2 or 1),
      (("@, @(a..b) or @(a..b, step)"):gsub("@", name))
    )
    check_range(scope, range)
    type.low, type.high, type.step = range.number + 0.0, range.high + 0.0, step and step + 0.0
    local steps = step and (type.high - type.low) / step
    if steps and not (step > 0 and steps >= 1 - 1e-9 and steps < MAX_STEPS) then
      scope.file:fail(args[2].at, "the step must divide the range into 1 to 2^32 parts")
    end
    return type
  end
end

for _, kind in ipairs { "string", "bytes" } do
  builders[kind] = function(scope, node, args)
    return { kind = kind, size = size_of(scope, #args == 1 and args[1] or nil, node, kind .. "(max bytes)") }
  end
end

function builders.enum(scope, node, args)
  require_form(scope, node, #args > 0, "enum(a, b)")
  if #args > MAX_NAMES then scope.file:fail(node.at, "an enum has at most %d names", MAX_NAMES) end
  local fields, seen = {}, {}
  for index, arg in ipairs(args) do
    require_form(scope, arg, arg.name and not arg.arguments and not arg.optional, "enum(a, b), with plain names")
    if seen[arg.name] then scope.file:fail(arg.at, '"%s" is in this enum twice', arg.name) end
    seen[arg.name], fields[index] = true, { name = arg.name }
  end
  return { kind = "enum", fields = fields }
end

function builders.list(scope, node, args)
  require_form(scope, node, #args == 2 and args[1].name, "list(T, max items)")
  if args[1].optional then scope.file:fail(args[1].at, 'a list cannot hold nil; remove the "?"') end
  return {
    kind = "list",
    element = types.resolve(scope, args[1]),
    size = size_of(scope, args[2], node, "list(T, max items)"),
  }
end

---@param name string
---@return boolean
function types.is_built_in(name) return builders[name] ~= nil end

local LUA_NAMES = { boolean = "bool", integer = "int", number = "float", table = "value" }

---@param name string an unknown type
---@param declared table<string, any>
---@return string
function types.hint(name, declared)
  local hint = text.hint(name, declared)
  return hint ~= "" and hint or text.hint(LUA_NAMES[name] or name, builders)
end

---@param scope mw.Scope
---@param node mw.SyntaxNode
---@return mw.Type
function types.resolve(scope, node)
  local builder = builders[node.name]
  local type = builder and builder(scope, node, node.arguments or {}) or scope.find(node)
  require_form(scope, node, builder or not node.arguments, node.name .. ", with no arguments")
  type.optional = node.optional
  return type
end

---@param of mw.Type
---@param value any
---@return string? problem
local function number_problem(of, value)
  if type(value) ~= "number" then return "it must be a number" end
  if of.kind == "int" and not math.tointeger(value) then return "it must be a whole number" end
  if of.low and (value < of.low or value > of.high) then
    return ("%s is outside %s..%s"):format(value, of.low, of.high)
  end
end

---@param of mw.Type
---@param value table
---@return string? problem
local function table_problem(of, value)
  local parts = {} ---@type table<any, mw.Type>
  for index, axis in ipairs { "x", "y", "z" } do
    if of.kind == "vector" and index <= of.size then
      parts[axis] = { kind = "float", low = of.low, high = of.high }
      if value[axis] == nil then return "it has no " .. axis end
    end
  end
  for index = 1, of.element and math.min(#value, of.size) or 0 do
    parts[index] = of.element
  end
  for _, field in ipairs(of.fields or {}) do
    parts[field.name] = field.type
  end
  for key, part in pairs(value) do
    local problem = not parts[key] and ("there is no room for [%s]"):format(key) or types.problem(parts[key], part)
    if problem then return problem end
  end
end

--- Checks a default against its type, and returns the problem if it does not fit.
---@param of mw.Type
---@param value any
---@return string? problem
function types.problem(of, value)
  local kind = of.kind
  if kind == "value" then return nil end
  if kind == "player" or kind == "entity" then return "a reference cannot have one" end
  if kind == "int" or kind == "float" then return number_problem(of, value) end
  if kind == "bool" then return type(value) ~= "boolean" and "it must be true or false" or nil end
  if kind == "enum" then
    local names = {}
    for _, field in ipairs(of.fields) do
      names[field.name] = true
    end
    return not names[value] and "it must be one of " .. text.choices(names) or nil
  end
  if kind == "string" or kind == "bytes" then
    if type(value) ~= "string" then return "it must be a string" end
    if kind == "string" and not utf8.len(value) then return "it is not valid UTF-8" end
    return #value > of.size and ("it is longer than %d bytes"):format(of.size) or nil
  end
  return type(value) ~= "table" and "it must be a table" or table_problem(of, value)
end

return types
