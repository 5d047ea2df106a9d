--- Checks the fields of entity types, records, messages and settings, and the words that follow a field's type.
local text = require "moonwire.text"
local types = require "moonwire.shared.schema.types"

local MAX_FIELDS, MAX_RECORD_DEPTH, MAX_PARTS = 61, 8, 20000
local RESERVED = { id = true, key = true, exists = true, owner = true, parent = true, despawn = true }
local UNINDEXABLE = { vector = true, list = true, record = true, value = true }

local field_checks = {}

--- Indexes a declaration's words by name.
---@param self mw.Checker
---@param words mw.SyntaxNode[]
---@param allowed table<string, boolean> true if the word takes arguments
---@param where string
---@return table<string, mw.SyntaxNode>
function field_checks.read_words(self, words, allowed, where)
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
    angle = false,
    stream = true,
    position = false,
    index = false,
    transient = false,
    was = true,
  },
  ["a setting"] = { server = false, secret = false, clamp = false, angle = false, transient = false, was = true },
  ["a record's field"] = { clamp = false, angle = false, was = true },
  ["this field"] = { clamp = false, angle = false },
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
---@param words table<string, mw.SyntaxNode>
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

--- The word belongs to the field's type, since it changes how a value is encoded.
---@param self mw.Checker
---@param field mw.Field
---@param word mw.SyntaxNode `angle`
local function check_angle(self, field, word)
  local of = field.type --[[@as mw.Type]]
  if of.kind ~= "float" or not of.low or of.low == of.high then
    self.file:fail(word.at, '"angle" needs a float whose range is one turn, such as float(0..360, 1)')
  end
  if field.clamp then self.file:fail(word.at, 'an angle wraps round its range, so it cannot have "clamp" too') end
  field.angle, of.angle = nil, true
end

---@param self mw.Checker
---@param word mw.SyntaxNode? `was`
---@return string[]? names
function field_checks.check_was(self, word)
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
---@param nodes table<string, mw.SyntaxNode> by name
---@param checked table<string, {was: string[]?}> likewise
function field_checks.check_renames(self, nodes, checked)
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
---@param field mw.Field
---@param word mw.SyntaxNode `secret`
local function check_secret(self, field, word)
  if field.type.kind ~= "string" then self.file:fail(word.at, '"secret" needs a string') end
  if field.transient then self.file:fail(word.at, 'a setting cannot be both "secret" and "transient"') end
  if (field.default or "") ~= "" then
    self.file:fail(word.at, 'a secret can have no default but "", since players get the schema; use "ctl set"')
  end
  field.server = true
end

---@param self mw.Checker
---@param node mw.SyntaxNode
---@param where string a key of FIELD_WORDS
---@return mw.Field
local function check_field(self, node, where)
  self.parts = self.parts + 1
  if self.parts > MAX_PARTS then
    self.file:fail(node.at, "with its records written out, the schema has over %d fields", MAX_PARTS)
  end
  local field = { name = node.name, type = types.resolve(self, node.type) }
  local all_words = table.move(node.later_words, 1, #node.later_words, #node.words + 1, { table.unpack(node.words) })
  local words = field_checks.read_words(self, all_words, FIELD_WORDS[where], where)
  for name in pairs(words) do
    field[name] = true
  end
  field.was = field_checks.check_was(self, words.was)
  if field.server and field.viewer then
    self.file:fail(words.viewer.at, 'a field cannot be both "server" and "viewer"')
  end
  if field.clamp and not (field.type.element or field.type).low then
    self.file:fail(words.clamp.at, '"clamp" needs a number or vector with a range')
  end
  if field.index and UNINDEXABLE[field.type.kind] then
    local hint = field.type.kind == "vector" and '; for Type:near, write "position"' or ""
    self.file:fail(words.index.at, '"index" needs a number, string, bytes, enum, bool or reference%s', hint)
  end
  if words.angle then check_angle(self, field, words.angle) end
  check_movement(self, field, words)
  if node.default then
    local problem = types.problem(field.type, node.default.value)
    if problem then self.file:fail(node.default.at, 'bad default for "%s": %s', node.name, problem) end
    field.default = node.default.value
  end
  if words.secret then check_secret(self, field, words.secret) end
  return field
end

---@param self mw.Checker
---@param nodes mw.SyntaxNode[]
---@param where string
---@return mw.Field[]
function field_checks.check_fields(self, nodes, where)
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
  field_checks.check_renames(self, seen, by_name)
  return fields
end

---@param self mw.Checker
---@param nodes mw.SyntaxNode[]?
---@return mw.Type
function field_checks.check_record(self, nodes)
  return { kind = "record", fields = field_checks.check_fields(self, nodes or {}, "this field") }
end

---@param self mw.Checker
---@param node mw.SyntaxNode a use of the record, or its declaration
---@return mw.Type
function field_checks.expand_record(self, node)
  for _, name in ipairs(self.open) do
    if name == node.name then self.file:fail(node.at, 'record "%s" contains itself', name) end
  end
  if #self.open == MAX_RECORD_DEPTH then
    self.file:fail(node.at, "records nest deeper than %d levels", MAX_RECORD_DEPTH)
  end
  local declaration = self.declared[node.name]
  if #declaration.fields == 0 then self.file:fail(declaration.at, 'record "%s" has no fields', node.name) end
  table.insert(self.open, node.name)
  local record = { kind = "record", fields = field_checks.check_fields(self, declaration.fields, "a record's field") }
  table.remove(self.open)
  return record
end

---@param self mw.Checker
---@param node mw.SyntaxNode
---@return mw.Type
function field_checks.find_type(self, node)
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
  if declaration.kind == "record" then return field_checks.expand_record(self, node) end
  return { kind = "entity", target = self.mod .. "." .. node.name }
end

return field_checks
