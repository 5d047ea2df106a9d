--- `mw.t` and `mw.translate`. The trusted VM has every mod's locale files, so it does the rendering.
local mod = require "moonwire.sandbox.mod"
local phrase = require "moonwire.shared.phrase"
local plain = require "moonwire.sys.plain"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.text"

local MAX_VALUES = 32

local PARTS = text.word_set "string number phrase"

local phrases = {}

--- Raises unless a mod's argument is a string or a phrase.
---@param value any
---@param what string
function phrases.expect(value, what)
  if not phrase.is(value) then mod.expect(value, "string", what) end
end

--- Returns the string that somebody reads, cut to the limit on a text.
---@param given mw.Text
---@param reader integer|string|nil a player's id, or a language. By default, this client's player or the operator
---@return string
function phrases.render(given, reader)
  return text.cut(type(given) == "string" and given or mod.node("translate", given, reader), phrase.MAX_TEXT_BYTES)
end

--- Cuts a string to the limit on a text. A phrase is cut only when it is rendered.
---@param given mw.Text
---@return mw.Text
function phrases.cut(given) return type(given) == "string" and text.cut(given, phrase.MAX_TEXT_BYTES) or given end

--- Raises if phrases nest deeper than the limit.
---@param given mw.Phrase
---@param depth integer
local function check_depth(given, depth)
  if depth > phrase.MAX_DEPTH then text.fail("phrases nest at most %d deep", phrase.MAX_DEPTH) end
  for _, value in next, given do
    if type(value) == "table" then check_depth(value, depth + 1) end
  end
end

local Phrase = { __name = "phrase", __metatable = "phrase" }
plain.set_phrase_metatable(Phrase)

function Phrase.__tostring(self) return phrases.render(self) end

function Phrase.__concat(left, right)
  for _, kind in ipairs { plain.type(left), plain.type(right) } do
    if not PARTS[kind] then text.fail("attempt to concatenate a phrase and a %s value", kind) end
  end
  local joined = phrase.concat(left, right)
  check_depth(joined, 1)
  return setmetatable(joined, Phrase)
end

function Phrase.__len() error("a phrase has no length, since it is not a string; mw.translate gives one", 0) end

function Phrase.__index(_, key)
  if string[key] then text.fail("a phrase has no %s, since it is not a string; mw.translate gives one", key) end
end

function Phrase.__newindex() error("a phrase cannot be changed", 0) end

---@param name any
---@param value any
---@return mw.Text|number
local function read_value(name, value)
  if type(name) ~= "string" then error('mw.t\'s values need names, as in { name = "Ada" } for "{name}"', 0) end
  local kind = plain.type(value)
  if kind == "player" then return (select(2, roster.facts(value))) end
  if PARTS[kind] then return value end
  return text.fail('mw.t\'s value "%s" must be a string, a number, a player or a phrase, not %s', name, kind)
end

function mod.mw.t(key, values)
  mod.expect(key, "string", "mw.t's key")
  if key == "" or #key > phrase.MAX_KEY_BYTES then text.fail("mw.t's key has 1 to %d bytes", phrase.MAX_KEY_BYTES) end
  local made, count = phrase.new(mod.name, key), 0
  if values == nil then return setmetatable(made, Phrase) end
  mod.expect(values, "table", "mw.t's values")
  for name, value in next, plain.thaw(values) do
    made[name], count = read_value(name, value), count + 1
    if type(value) == "table" then check_depth(value, 2) end
  end
  if count > MAX_VALUES then text.fail("a phrase has at most %d values", MAX_VALUES) end
  return setmetatable(made, Phrase)
end

function mod.mw.translate(given, reader)
  phrases.expect(given, "mw.translate's text")
  if plain.type(reader) == "player" then
    reader = roster.facts(reader, true)
  elseif reader ~= nil and type(reader) ~= "string" then
    text.fail('mw.translate\'s reader must be a player or a language such as "de", not %s', plain.type(reader))
  end
  return type(given) == "string" and given or phrases.render(given, reader)
end

return phrases
