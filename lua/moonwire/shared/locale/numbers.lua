--- How a language writes a number, and which plural form it takes. The rules are CLDR's, in the syntax of Unicode's
--- TR35, such as "v = 0 and i % 10 = 2..4 and i % 100 != 12..14".
local language = require "moonwire.shared.language"
local unicode = require "moonwire.unicode"

local numbers = { CATEGORIES = { "zero", "one", "two", "few", "many", "other" } }

---@class mw.PluralRelation
---@field operand string
---@field modulus integer?
---@field is_negated boolean
---@field ranges [integer, integer][]

---@alias mw.PluralRules table<string, mw.PluralRelation[][]> by category: alternatives, whose relations must all hold

--- Asks one of Unicode's tables about a language, and then about its parents.
---@param lookup fun(name: string): string?
---@param tag string?
---@return string?
local function inherited(lookup, tag)
  return tag and (lookup((tag:gsub("-", "_"))) or inherited(lookup, language.parent(tag)))
end

---@param source string such as "i % 100 != 12..14"
---@return mw.PluralRelation
local function parse_relation(source)
  local operand, modulus, negation, list = source:match "^%s*(%a)[%s%%]*(%d*)%s*(!?)=(.*)$"
  local ranges = {}
  for low, high in list:gmatch "(%d+)%.*(%d*)" do
    ranges[#ranges + 1] = { tonumber(low), tonumber(high) or tonumber(low) }
  end
  return { operand = operand, modulus = tonumber(modulus), is_negated = negation == "!", ranges = ranges }
end

---@param source string
---@return mw.PluralRules
local function parse_rules(source)
  local rules = {}
  for category, condition in source:gmatch "(%a+): ([^@;]*)[^;]*;" do
    rules[category] = {}
    for alternative in (condition .. " or "):gmatch "(%a.-) or " do
      local relations = {}
      for relation in (alternative .. " and "):gmatch "(.-) and " do
        relations[#relations + 1] = parse_relation(relation)
      end
      table.insert(rules[category], relations)
    end
  end
  rules.other = {}
  return rules
end

--- By language. The values are weak, since a server's mods choose the languages.
local parsed = setmetatable({}, { __mode = "v" }) ---@type table<string, mw.PluralRules>

--- Returns a language's rules. One that CLDR does not know has only the category "other".
---@param tag string
---@return mw.PluralRules
function numbers.rules(tag)
  local rules = parsed[tag] or parse_rules(inherited(unicode.plural_rules, tag) or "")
  parsed[tag] = rules
  return rules
end

--- Writes a number with a full stop, and a whole one without a fraction.
---@param number number
---@return string
function numbers.digits(number) return math.tointeger(number) and ("%d"):format(number) or ("%.14g"):format(number) end

--- Writes a number with a language's decimal separator.
---@param number number
---@param tag string
---@return string
function numbers.format(number, tag)
  return (numbers.digits(number):gsub("%.", function() return inherited(unicode.decimal_separator, tag) end))
end

--- Returns the operands of TR35. `e` is the exponent of a compact form such as "2 million", which is never used here.
---@param digits string
---@return table<string, number>?
local function operands_of(digits)
  local whole, fraction = digits:match "^%-?(%d+)%.?(%d*)$"
  if not whole then return nil end
  local trimmed = fraction:match "^(.-)0*$"
  return {
    n = tonumber(trimmed == "" and whole or whole .. "." .. trimmed),
    i = tonumber(whole),
    v = #fraction,
    w = #trimmed,
    f = tonumber(fraction) or 0,
    t = tonumber(trimmed) or 0,
    e = 0,
    c = 0,
  }
end

---@param relation mw.PluralRelation
---@param operands table<string, number>
---@return boolean
local function holds(relation, operands)
  local value = operands[relation.operand]
  value = relation.modulus and value % relation.modulus or value
  for _, range in ipairs(relation.ranges) do
    if value >= range[1] and value <= range[2] and value % 1 == 0 then return not relation.is_negated end
  end
  return relation.is_negated
end

--- Returns the plural category of a number as it is written: "1" and "1.0" may differ.
---@param digits string
---@param tag string
---@return string
function numbers.category(digits, tag)
  local operands = operands_of(digits)
  for category, alternatives in pairs(operands and numbers.rules(tag) or {}) do
    for _, relations in ipairs(alternatives) do
      local all_hold = true
      for _, relation in ipairs(relations) do
        all_hold = all_hold and holds(relation, operands --[[@as table]])
      end
      if all_hold then return category end
    end
  end
  return "other"
end

return numbers
