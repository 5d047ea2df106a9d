--- The parts that the grammars of schemas, manifests, locale files and config files share: tokens, literals, and
--- errors that name the file, line and column.
local lpeg = require "lpeg"
local text = require "moonwire.text"

local P, R, S, C, Carg, Cmt = lpeg.P, lpeg.R, lpeg.S, lpeg.C, lpeg.Carg, lpeg.Cmt

local MAX_BYTES, MAX_DEPTH = 256 * 1024, 8

---@alias mw.Pattern any an LPeg pattern

---@class mw.Source
---@field path string
---@field text string
---@field is_secret boolean? it may hold a password, so no error quotes it
---@field depth integer of brackets, while it is parsed
---@field entries {key: string|false, value: any, at: integer}[] after parsing, those of the outermost table
local Source = {}
Source.__index = Source

---@param at integer a byte offset
---@return string place "file:line:column"
function Source:place(at) return self.path .. ":" .. text.place(self.text, at) end

---@param at integer
---@param format string
---@param ... any
function Source:fail(at, format, ...) text.fail("%s: %s", self:place(at), format:format(...)) end

local source = {}

---@param path string
---@param contents string
---@return mw.Source
function source.new(path, contents)
  text.refuse_utf16(path .. ":1", contents) -- so that this error too has a line and a column
  local self = setmetatable({ path = path, text = text.without_bom(contents):gsub("\r\n?", "\n"), depth = 0 }, Source)
  if #contents > MAX_BYTES then self:fail(1, "the file is larger than %d KiB", MAX_BYTES // 1024) end
  return self
end

local letter, digit = R("az", "AZ") + "_", R "09"
local comment = "--[[" * (1 - P "]]") ^ 0 * "]]" + "--" * (1 - P "\n") ^ 0

--- Blank space and comments within a line, and across lines.
source.space = (S " \t" + comment) ^ 0
source.blank = (S " \t\n" + comment) ^ 0
source.name = C(letter * (letter + digit) ^ 0)

---@param word string
---@return mw.Pattern
function source.keyword(word) return P(word) * -(letter + digit) end

--- Matches the pattern, or raises with what was found instead. The source is the match's first argument.
---@param pattern mw.Pattern|string
---@param what string
---@return mw.Pattern
function source.expect(pattern, what)
  return pattern
    + Cmt(Carg(1), function(subject, at, file)
      local found = subject:match("^[%w_]+", at) or subject:match("^" .. utf8.charpattern, at)
      local shown = found == "\n" and "the end of the line" or found and '"' .. text.clean(found) .. '"'
      if file.is_secret then file:fail(at, "expected %s", what) end
      file:fail(at, "expected %s, found %s", what, shown or "the end of the file")
    end)
end

--- Matches a recursive pattern, within the limit on nesting. The pattern must match or raise, since the count of levels
--- is not undone by backtracking.
---@param pattern mw.Pattern
---@return mw.Pattern
function source.nested(pattern)
  ---@param step integer
  local function count(step)
    return Cmt(Carg(1), function(_, at, file)
      file.depth = file.depth + step
      if file.depth > MAX_DEPTH then file:fail(at, "this nests deeper than %d levels", MAX_DEPTH) end
      return true
    end)
  end
  return count(1) * pattern * count(-1)
end

source.number = P "-" ^ -1 * digit ^ 1 * ("." * digit ^ 1) ^ -1 * (S "eE" * S "+-" ^ -1 * digit ^ 1) ^ -1 / tonumber

local ESCAPES = { n = "\n", t = "\t", ["\\"] = "\\", ['"'] = '"', ["'"] = "'" }

---@param quote string
local function quoted(quote)
  local escape = P "\\" / "" * source.expect(C(S "nt\\\"'") / ESCAPES, "n, t, \\, \" or ' after a backslash")
  return quote * lpeg.Cs((escape + (1 - S(quote .. "\n"))) ^ 0) * source.expect(quote, "a closing quote")
end

local blank, expect, V = source.blank, source.expect, lpeg.V

--- Builds a table from its parsed entries, in which a list's item has `false` as its key.
---@param file mw.Source
---@param entries {key: string|false, value: any, at: integer}[]
local function build_table(file, entries)
  local result = {}
  for _, entry in ipairs(entries) do
    result[entry.key or #result + 1] = entry.value
  end
  file.entries = entries
  return result
end

local function build_entry(at, key, value) return { at = at, key = key, value = value } end

--- Data written as in Lua: a string, number, boolean or table of those.
source.literal = P {
  "value",
  value = V "string"
    + source.number
    + source.keyword "true" * lpeg.Cc(true)
    + source.keyword "false" * lpeg.Cc(false)
    + "{" * blank * source.nested(Carg(1) * lpeg.Ct(V "entries") / build_table * expect("}", 'a value, "," or "}"')),
  string = quoted '"' + quoted "'",
  key = (source.name + "[" * blank * V "string" * blank * "]") * blank * "=" * blank,
  keyed = V "key" * expect(V "value", "a string in quotes, a number, a boolean or a table"),
  item = lpeg.Cc(false) * V "value",
  entry = lpeg.Cp() * (V "keyed" + V "item") / build_entry * blank,
  entries = (V "entry" * (S ",;" * blank + #P "}" + expect(P(false), '"," or "}"'))) ^ 0,
}

--- Matches a table of data that ends its file.
---@param what string what an error says was expected
---@return mw.Pattern
function source.last_table(what)
  local ending = source.blank * (";" * source.blank) ^ -1 * source.expect(P(-1), "the end of the file")
  return source.expect(#P "{" * source.literal, what) * ending
end

return source
