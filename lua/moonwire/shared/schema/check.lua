--- Turns a schema's tree into entity types, settings and messages, refusing what makes no sense.
local parse = require "moonwire.shared.schema.grammar"
local source = require "moonwire.shared.schema.source"
local text = require "moonwire.shared.text"
local types = require "moonwire.shared.schema.types"

local MAX_FIELDS, MAX_DECLARATIONS, MAX_RECORD_DEPTH, MAX_PARTS = 61, 512, 8, 20000
local DEFAULT_RATE = { per_s = 100, burst = 100 }
local SECONDS = { s = 1, min = 60 }
local RESERVED = { id = true, key = true, exists = true, owner = true, parent = true, despawn = true }

---@class mw.By who may send a message
---@field name string "anyone", "host", "role", "owner" or a guard
---@field args string[]

---@class mw.Message
---@field name string
---@field kind "request"|"input"|"hold"|"event"
---@field place string where it is declared
---@field unreliable boolean?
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

---@class mw.Checker: mw.Scope
---@field mod string
---@field dependencies table<string, mw.Schema>
---@field declared table<string, mw.Node> records and entity types
---@field places table<mw.Field, string>
---@field open string[] the records being expanded
---@field parts integer fields expanded so far; records can multiply them

--- Indexes a declaration's words by name.
---@param self mw.Checker
---@param words mw.Node[]
---@param allowed table<string, boolean> true if the word takes arguments
---@param where string
---@return table<string, mw.Node>
local function read_words(self, words, allowed, where)
  local found = {}
  for _, word in ipairs(words) do
    if not next(allowed) then
      self.file:fail(word.at, '"%s" means nothing on %s, which takes no words', word.name, where)
    elseif allowed[word.name] == nil then
      self.file:fail(
        word.at,
        '"%s" means nothing on %s; the words for it are: %s',
        word.name,
        where,
        text.choices(allowed)
      )
    elseif found[word.name] then
      self.file:fail(word.at, '"%s" is given twice', word.name)
    elseif allowed[word.name] ~= (word.arguments ~= nil) or word.optional then
      self.file:fail(word.at, '"%s" takes %s', word.name, allowed[word.name] and "an argument" or "no argument")
    end
    found[word.name] = word
  end
  return found
end

local FIELD_WORDS = {
  ["an entity's field"] = {
    server = false,
    viewer = false,
    clamp = false,
    stream = true,
    position = false,
    transient = false,
    was = true,
  },
  ["a setting"] = { server = false, clamp = false, transient = false, was = true },
  ["a record's field"] = { clamp = false, was = true },
  ["this field"] = { clamp = false },
}

---@param type mw.Type
---@return boolean
local function may_refer(type)
  for _, field in ipairs(type.fields or {}) do
    if field.type and may_refer(field.type) then return true end
  end
  return type.kind == "entity"
    or type.kind == "player"
    or type.kind == "value"
    or (type.element ~= nil and may_refer(type.element))
end

---@param self mw.Checker
---@param field mw.Field
---@param words table<string, mw.Node>
local function check_movement(self, field, words)
  if words.position and (field.type.kind ~= "vector" or field.type.optional or field.viewer) then
    self.file:fail(words.position.at, '"position" needs a vec2 or vec3 that is neither optional nor "viewer"')
  end
  local word = words.stream
  if not word then return end
  local rate = word.arguments[1]
  if #word.arguments > 1 or not rate.number or rate.high or rate.per or rate.number <= 0 or rate.number > 1000 then
    self.file:fail(word.at, "write a stream's rate as stream(20): above 0, and at most 1000 a second")
  end
  if field.server or field.viewer then self.file:fail(word.at, 'a stream field cannot be "server" or "viewer"') end
  if may_refer(field.type) then
    self.file:fail(word.at, 'a stream field cannot hold a player, an entity or a "value"')
  end
  field.stream = rate.number + 0.0
end

---@param self mw.Checker
---@param word mw.Node? `was`
---@return string[]? names
local function check_was(self, word)
  local names = word and {}
  for index, argument in ipairs(word and word.arguments or {}) do
    if not argument.name or argument.arguments or argument.optional or argument.name:find "%." then
      self.file:fail(argument.at, "write an earlier name as was(coins)")
    end
    names[index] = argument.name
  end
  return names
end

--- Checks the `was` words of one scope. No two declarations may claim the same old name, and none may claim a name that
--- is still declared.
---@param self mw.Checker
---@param nodes table<string, mw.Node> by name
---@param checked table<string, {was: string[]?}> likewise
local function check_renames(self, nodes, checked)
  local new_names = {}
  for _, name in ipairs(text.sorted_keys(checked)) do
    for _, old in ipairs(checked[name].was or {}) do
      if checked[old] then self.file:fail(nodes[name].at, '"%s" was "%s", which is still declared', name, old) end
      if new_names[old] then
        self.file:fail(nodes[name].at, 'both "%s" and "%s" were "%s"', new_names[old], name, old)
      end
      new_names[old] = name
    end
  end
end

---@param self mw.Checker
---@param node mw.Node
---@param where string a key of FIELD_WORDS
---@return mw.Field
local function check_field(self, node, where)
  self.parts = self.parts + 1
  if self.parts > MAX_PARTS then
    self.file:fail(node.at, "with its records written out, the schema has over %d fields", MAX_PARTS)
  end
  local field = { name = node.name, type = types.resolve(self, node.type) }
  local all_words = table.move(node.later_words, 1, #node.later_words, #node.words + 1, { table.unpack(node.words) })
  local words = read_words(self, all_words, FIELD_WORDS[where], where)
  for name in pairs(words) do
    field[name] = true
  end
  field.was = check_was(self, words.was)
  if field.server and field.viewer then
    self.file:fail(words.viewer.at, 'a field cannot be both "server" and "viewer"')
  end
  if field.clamp and not (field.type.element or field.type).low then
    self.file:fail(words.clamp.at, '"clamp" needs a number or vector with a range')
  end
  check_movement(self, field, words)
  if node.default then
    local problem = types.problem(field.type, node.default.value)
    if problem then self.file:fail(node.default.at, 'bad default for "%s": %s', node.name, problem) end
    field.default = node.default.value
  end
  return field
end

---@param self mw.Checker
---@param nodes mw.Node[]
---@param where string
---@return mw.Field[]
local function check_fields(self, nodes, where)
  local fields, seen, by_name, placed = {}, {}, {}, nil
  for index, node in ipairs(nodes) do
    if index > MAX_FIELDS then self.file:fail(node.at, "too many fields; the limit is %d", MAX_FIELDS) end
    if seen[node.name] then self.file:fail(node.at, '"%s" is declared twice', node.name) end
    if where == "an entity's field" and RESERVED[node.name] then
      self.file:fail(node.at, 'every entity already has "%s"; choose another name', node.name)
    end
    seen[node.name], fields[index] = node, check_field(self, node, where)
    by_name[node.name] = fields[index]
    if fields[index].viewer then self.places[fields[index]] = self.file:place(node.at) end
    if fields[index].position and placed then self.file:fail(node.at, '"%s" is already the position', placed) end
    placed = fields[index].position and node.name or placed
  end
  check_renames(self, seen, by_name)
  return fields
end

---@param self mw.Checker
---@param nodes mw.Node[]?
---@return mw.Type
local function check_record(self, nodes)
  return { kind = "record", fields = check_fields(self, nodes or {}, "this field") }
end

---@param self mw.Checker
---@param node mw.Node a use of the record, or its declaration
---@return mw.Type
local function expand_record(self, node)
  for _, name in ipairs(self.open) do
    if name == node.name then self.file:fail(node.at, 'record "%s" contains itself', name) end
  end
  if #self.open == MAX_RECORD_DEPTH then
    self.file:fail(node.at, "records nest deeper than %d levels", MAX_RECORD_DEPTH)
  end
  local declaration = self.declared[node.name]
  if #declaration.fields == 0 then self.file:fail(declaration.at, 'record "%s" has no fields', node.name) end
  table.insert(self.open, node.name)
  local record = { kind = "record", fields = check_fields(self, declaration.fields, "a record's field") }
  table.remove(self.open)
  return record
end

---@param self mw.Checker
---@param node mw.Node
---@return mw.Type
local function find_type(self, node)
  local mod, name = node.name:match "^(.*)%.(.*)$"
  if mod then
    local schema = self.dependencies[mod]
    if not schema then self.file:fail(node.at, '"%s" is not in this mod\'s "depends"', mod) end
    if not schema.entities[name] then
      self.file:fail(node.at, '%s has no entity type "%s"%s', mod, name, text.instead(name, schema.entities))
    end
    return { kind = "entity", target = node.name }
  end
  local declaration = self.declared[node.name]
  if not declaration then
    self.file:fail(node.at, 'unknown type "%s"%s', node.name, types.hint(node.name, self.declared))
  end
  if declaration.kind == "record" then return expand_record(self, node) end
  return { kind = "entity", target = self.mod .. "." .. node.name }
end

---@param self mw.Checker
---@param node mw.Node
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
  local wanted = ({ anyone = 0, host = 0, role = 1, owner = 1 })[node.name]
  if wanted and wanted ~= #args then
    self.file:fail(node.at, '"%s" takes %s', node.name, wanted == 1 and "one argument" or "no argument")
  end
  if node.name == "owner" and fields[args[1]].kind ~= "entity" then
    self.file:fail(node.at, '"owner" needs a field that holds an entity')
  end
  return { name = node.name, args = args }
end

---@param self mw.Checker
---@param word mw.Node
---@return {per_s: number, burst: number}
local function check_rate(self, word)
  local rate = word.arguments[1]
  if #word.arguments > 1 or not SECONDS[rate.per] or rate.number <= 0 then
    self.file:fail(word.at, "write a rate as rate(5/s) or rate(10/min)")
  end
  return { per_s = rate.number / SECONDS[rate.per], burst = math.max(1, rate.number) }
end

---@param self mw.Checker
---@param node mw.Node
---@return mw.Message
local function check_message(self, node)
  local message =
    { place = self.file:place(node.at), name = node.name, kind = node.kind, fields = check_record(self, node.fields) }
  if node.reply and node.kind ~= "request" then self.file:fail(node.at, "only a request has a reply") end
  message.reply = node.reply and check_record(self, node.reply)
  if node.kind == "event" then
    message.unreliable = read_words(self, node.words, { unreliable = false }, "an event").unreliable and true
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
  local words = read_words(self, others, { rate = true }, "this message")
  message.rate = words.rate and check_rate(self, words.rate) or DEFAULT_RATE
  return message
end

---@param self mw.Checker
---@param word mw.Node? `version`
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
---@param node mw.Node
---@return mw.EntityType
local function check_entity(self, node)
  local words = read_words(self, node.words, { saved = false, version = true, was = true }, "an entity type")
  return {
    fields = check_fields(self, node.fields, "an entity's field"),
    saved = words.saved and true,
    version = check_version(self, words.version),
    was = check_was(self, words.was),
  }
end

---@param self mw.Checker
---@param nodes mw.Node[]
local function declare_types(self, nodes)
  for index, node in ipairs(nodes) do
    if index > MAX_DECLARATIONS then
      self.file:fail(node.at, "too many declarations; the limit is %d", MAX_DECLARATIONS)
    end
    if node.kind == "record" or node.kind == "entity" then
      if types.is_built_in(node.name) then self.file:fail(node.at, '"%s" is a built-in type', node.name) end
      if self.declared[node.name] then self.file:fail(node.at, '"%s" is declared twice', node.name) end
      self.declared[node.name] = node
      if node.kind == "record" then read_words(self, node.words, {}, "a record") end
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
  function self.find(node) return find_type(self, node) end
  local nodes = parse(file)
  declare_types(self, nodes)

  local entities, settings, messages, settings_version = {}, {}, {}, nil
  for _, node in ipairs(nodes) do
    if node.kind == "setting" then
      settings[#settings + 1] = node
    elseif node.kind == "settings" then
      local words = read_words(self, node.words, { version = true }, "the settings")
      if settings_version or not words.version then
        file:fail(node.at, 'write "settings version(2)" once, and each setting as "setting name: type"')
      end
      settings_version = check_version(self, words.version)
    elseif node.kind == "record" then
      expand_record(self, node)
    elseif node.kind == "entity" then
      entities[node.name] = check_entity(self, node)
    else
      if messages[node.name] then file:fail(node.at, '"%s" is declared twice', node.name) end
      messages[node.name] = check_message(self, node)
    end
  end
  check_renames(self, self.declared, entities)
  return {
    entities = entities,
    settings_version = settings_version or 1,
    settings = check_fields(self, settings, "a setting"),
    messages = messages,
    places = self.places,
  }
end
