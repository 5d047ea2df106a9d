--- The schema's syntax. Every node of the tree keeps its offset as `at`; check.lua gives it meaning.
local lpeg = require "lpeg"
local source = require "moonwire.shared.schema.source"

local P, S, V, C, Cc, Cg, Ct = lpeg.P, lpeg.S, lpeg.V, lpeg.C, lpeg.Cc, lpeg.Cg, lpeg.Ct
local space, blank, expect, keyword = source.space, source.blank, source.expect, source.keyword

---@class mw.SyntaxNode a piece of the tree; which fields it has follows from the grammar below
---@field at integer
---@field [string] any

---@param pattern mw.Pattern
local function node(pattern) return Ct(Cg(lpeg.Cp(), "at") * pattern) end

---@param what string
local function named(what) return Cg(expect(source.name, what), "name") * space end

local dotted = C(source.name / 0 * ("." * (source.name / 0)) ^ -1)
local number = expect(source.number, "a number")

local grammar = P {
  "file",
  file = blank
    * Ct((V "declaration" * blank) ^ 0)
    * expect(P(-1), "setting, record, entity, request, input, hold or event"),
  declaration = node(V "setting" + V "settings" + V "block" + V "message"),

  setting = Cg(C(keyword "setting"), "kind") * space * named "the setting's name" * V "typed",
  settings = Cg(C(keyword "settings"), "kind") * space * Cg(V "words", "words"),
  block = Cg(C(keyword "record" + keyword "entity"), "kind")
    * space
    * named "a name"
    * Cg(V "words", "words")
    * blank
    * Cg(expect(V "fields", '"{"'), "fields"),
  message = Cg(C(keyword "request" + keyword "event" + keyword "input" + keyword "hold"), "kind")
    * space
    * named "the message's name"
    * Cg(V "words", "words")
    * (blank * Cg(V "fields", "fields")) ^ -1
    * (blank * "->" * blank * Cg(expect(V "fields", '"{" and the reply\'s fields'), "reply")) ^ -1,

  fields = "{" * blank * Ct((V "field" * V "separator") ^ 0) * expect("}", 'a field\'s name or "}"'),
  separator = expect(S ",\n" + #P "}", 'a comma, a new line or "}"') * blank * ("," * blank) ^ -1,
  field = node(Cg(source.name, "name") * space * V "typed"),
  typed = expect(":", '":" and a type')
    * space
    * Cg(expect(V "type", "a type"), "type")
    * Cg(V "words", "words")
    * ("=" * space * Cg(node(expect(V "default", "a default value")), "default") * space) ^ -1
    * Cg(V "words", "later_words"),
  default = Cg(source.literal + source.name, "value"),

  -- A word such as `server` or `rate(5/s)` has the shape of a type.
  words = Ct(V "type" ^ 0),
  type = node(Cg(dotted, "name") * Cg(V "arguments", "arguments") ^ -1 * Cg("?" * Cc(true), "optional") ^ -1) * space,
  arguments = "(" * blank * source.nested(
    Ct(V "argument" * ("," * blank * V "argument") ^ 0) * expect(")", '"," or ")"')
  ),
  argument = expect(V "range" + V "type", "a name or a number") * blank,
  range = node(
    Cg(source.number, "number")
      * space
      * (".." * space * Cg(number, "high") + "/" * space * Cg(expect(source.name, '"s" or "min"'), "per")) ^ -1
  ),
}

---@param file mw.Source
---@return mw.SyntaxNode[] declarations
return function(file) return (grammar:match(file.text, 1, file)) end
