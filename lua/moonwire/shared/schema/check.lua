--- Turns a schema's tree into entity types, settings and messages, and raises for one that makes no sense. fields.lua
--- checks their fields.
local built_in_guards = require "moonwire.shared.built_in_guards"
local field_checks = require "moonwire.shared.schema.fields"
local parse = require "moonwire.shared.schema.grammar"
local source = require "moonwire.shared.schema.source"
local text = require "moonwire.text"
local types = require "moonwire.shared.schema.types"

local MAX_DECLARATIONS = 512
local DEFAULT_RATE = { per_s = 100, burst = 100 }
local SECONDS = { s = 1, min = 60 }

---@class mw.By who may send a message
---@field name string "anyone", "host", "role", "owner" or a guard
---@field args string[]

---@class mw.Message
---@field name string
---@field kind "request"|"input"|"hold"|"event"
---@field place string where it is declared
---@field unreliable boolean?
---@field predicted boolean?
---@field fields mw.Type
---@field reply mw.Type?
---@field by mw.By?
---@field rate {per_s: number, burst: number}?

---@class mw.EntityType
---@field fields mw.Field[]
---@field saved boolean?
---@field version integer
---@field was string[]? its earlier names

---@class mw.Schema
---@field entities table<string, mw.EntityType>
---@field places table<mw.Field, string> of the viewer fields; not in the fields, so that moving one changes no layout
---@field settings mw.Field[]
---@field settings_version integer
---@field messages table<string, mw.Message>
---@field has_predicted boolean? some message is predicted

---@class mw.Checker: mw.Scope
---@field mod string
---@field dependencies table<string, mw.Schema>
---@field declared table<string, mw.SyntaxNode> records and entity types
---@field places table<mw.Field, string>
---@field open string[] the records being expanded
---@field parts integer fields expanded so far; records can multiply them

---@param self mw.Checker
---@param node mw.SyntaxNode
---@param record mw.Type the message's fields
---@return mw.By
local function check_by(self, node, record)
  local args, fields = {}, {}
  for _, field in ipairs(record.fields) do
    fields[field.name] = field.type
  end
  for index, arg in ipairs(node.arguments or {}) do
    if not arg.name or arg.arguments then self.file:fail(arg.at, "expected a name") end
    if node.name ~= "role" and not fields[arg.name] then
      self.file:fail(arg.at, 'the message has no field "%s"%s', arg.name, text.instead(arg.name, fields))
    end
    args[index] = arg.name
  end
  local wanted = built_in_guards[node.name]
  if wanted and wanted ~= #args then
    self.file:fail(node.at, '"%s" takes %s', node.name, wanted == 1 and "one argument" or "no argument")
  end
  if node.name == "owner" and fields[args[1]].kind ~= "entity" then
    self.file:fail(node.at, '"owner" needs a field that holds an entity')
  end
  return { name = node.name, args = args }
end

---@param self mw.Checker
---@param word mw.SyntaxNode
---@return {per_s: number, burst: number}
local function check_rate(self, word)
  local rate = word.arguments[1]
  if #word.arguments > 1 or not SECONDS[rate.per] or rate.number <= 0 then
    self.file:fail(word.at, "write a rate as rate(5/s) or rate(10/min)")
  end
  return { per_s = rate.number / SECONDS[rate.per], burst = math.max(1, rate.number) }
end

---@param self mw.Checker
---@param node mw.SyntaxNode
---@return mw.Message
local function check_message(self, node)
  local message = {
    place = self.file:place(node.at),
    name = node.name,
    kind = node.kind,
    fields = field_checks.check_record(self, node.fields),
  }
  if node.reply and node.kind ~= "request" then self.file:fail(node.at, "only a request has a reply") end
  message.reply = node.reply and field_checks.check_record(self, node.reply)
  if node.kind == "event" then
    message.unreliable = field_checks.read_words(self, node.words, { unreliable = false }, "an event").unreliable
      and true
    return message
  end

  local others = { table.unpack(node.words) }
  for index, word in ipairs(others) do
    if word.name == "by" and others[index + 1] and others[index + 1].name ~= "rate" and not message.by then
      message.by = check_by(self, table.remove(others, index + 1), message.fields)
      table.remove(others, index)
    end
  end
  if not message.by then
    self.file:fail(node.at, '%s "%s" does not say who may send it; add "by anyone" or a guard', node.kind, node.name)
  end
  local words = field_checks.read_words(self, others, { rate = true, predicted = false }, "this message")
  message.predicted = words.predicted and true
  if words.predicted and node.kind == "hold" then
    self.file:fail(words.predicted.at, "only a request or an input can be predicted, and not a hold")
  elseif words.predicted and words.rate and node.kind == "input" then
    local advice = "For a cooldown, compare mw.now() with a field"
    self.file:fail(words.rate.at, 'a predicted input runs at most once in a tick, so it takes no "rate". %s', advice)
  end
  message.rate = words.rate and check_rate(self, words.rate) or DEFAULT_RATE
  return message
end

---@param self mw.Checker
---@param word mw.SyntaxNode? `version`
---@return integer
local function check_version(self, word)
  if not word then return 1 end
  local step = word.arguments[1]
  local is_whole = #word.arguments == 1 and math.type(step.number) == "integer" and not step.high and not step.per
  if not is_whole or step.number < 1 or step.number > 1000000 then
    self.file:fail(word.at, "write a version as version(2), from 1 to 1000000")
  end
  return step.number
end

---@param self mw.Checker
---@param node mw.SyntaxNode
---@return mw.EntityType
local function check_entity(self, node)
  local words =
    field_checks.read_words(self, node.words, { saved = false, version = true, was = true }, "an entity type")
  return {
    fields = field_checks.check_fields(self, node.fields, "an entity's field"),
    saved = words.saved and true,
    version = check_version(self, words.version),
    was = field_checks.check_was(self, words.was),
  }
end

---@param self mw.Checker
---@param nodes mw.SyntaxNode[]
local function declare_types(self, nodes)
  for index, node in ipairs(nodes) do
    if index > MAX_DECLARATIONS then
      self.file:fail(node.at, "too many declarations; the limit is %d", MAX_DECLARATIONS)
    end
    if node.kind == "record" or node.kind == "entity" then
      if types.is_built_in(node.name) then self.file:fail(node.at, '"%s" is a built-in type', node.name) end
      if self.declared[node.name] then self.file:fail(node.at, '"%s" is declared twice', node.name) end
      self.declared[node.name] = node
      if node.kind == "record" then field_checks.read_words(self, node.words, {}, "a record") end
    end
  end
end

--- Raises "file:line:column: message" at the first fault.
---@param mod string
---@param contents string
---@param dependencies table<string, mw.Schema>
---@return mw.Schema
return function(mod, contents, dependencies)
  local file = source.new(mod .. "/schema.mw", contents)
  local self = { file = file, mod = mod, dependencies = dependencies, declared = {}, open = {}, parts = 0, places = {} }
  function self.find(node) return field_checks.find_type(self, node) end
  local nodes = parse(file)
  declare_types(self, nodes)

  local entities, settings, messages, settings_version, has_predicted = {}, {}, {}, nil, nil
  for _, node in ipairs(nodes) do
    if node.kind == "setting" then
      settings[#settings + 1] = node
    elseif node.kind == "settings" then
      local words = field_checks.read_words(self, node.words, { version = true }, "the settings")
      if settings_version or not words.version then
        file:fail(node.at, 'write "settings version(2)" once, and each setting as "setting name: type"')
      end
      settings_version = check_version(self, words.version)
    elseif node.kind == "record" then
      field_checks.expand_record(self, node)
    elseif node.kind == "entity" then
      entities[node.name] = check_entity(self, node)
    else
      if messages[node.name] then file:fail(node.at, '"%s" is declared twice', node.name) end
      messages[node.name] = check_message(self, node)
      has_predicted = has_predicted or messages[node.name].predicted
    end
  end
  field_checks.check_renames(self, self.declared, entities)
  return {
    entities = entities,
    settings_version = settings_version or 1,
    settings = field_checks.check_fields(self, settings, "a setting"),
    messages = messages,
    has_predicted = has_predicted,
    places = self.places,
  }
end
