--- Reads a mod's locale files. They look like Lua, but are parsed as data and never run.
---
--- locale/LANG.lua has the mod's own texts, and locale/moonwire/LANG.lua its translation of Moonwire's messages.
local language = require "moonwire.shared.language"
local numbers = require "moonwire.shared.locale.numbers"
local phrase = require "moonwire.shared.phrase"
local source = require "moonwire.shared.schema.source"
local text = require "moonwire.text"

local MAX_FILES = 200

local blank, expect = source.blank, source.expect

local grammar = blank
  * expect(source.keyword "return", '"return"; a locale file is one table of data, as in return { hello = "Hello!" }')
  * blank
  * source.last_table '"{"'

local CATEGORIES = text.word_set(table.concat(numbers.CATEGORIES, " "))

---@class mw.LocaleFile
---@field source mw.Source
---@field entries table<string, mw.LocaleEntry> by key
---@field offsets table<string, integer> where each key is in the source

---@class mw.Locale
---@field own table<string, mw.LocaleFile> by language
---@field built_in table<string, mw.LocaleFile> likewise, for Moonwire's messages

local files = {}

--- Checks the value of one key.
---@param entry any
---@return string? problem
function files.entry_problem(entry)
  local forms = type(entry) == "table" and entry or { other = entry }
  for form, words in pairs(forms) do
    if not CATEGORIES[form] and not tostring(form):find "^=%d+$" then
      local known = table.concat(numbers.CATEGORIES, ", ")
      return ('has "%s", which is no plural form; keys do not nest, and the forms are %s and ["=0"]'):format(
        form,
        known
      )
    end
    if type(words) ~= "string" then return "must be a string, or a table of plural forms" end
    if #words > phrase.MAX_TEXT_BYTES then return ("is longer than %d bytes"):format(phrase.MAX_TEXT_BYTES) end
  end
  return not forms.other and 'needs the plural form "other"' or nil
end

---@param path string with the mod's name
---@param contents string
---@return mw.LocaleFile
local function parse(path, contents)
  local file, offsets = source.new(path, contents), {}
  local is_utf8, bad_at = utf8.len(file.text)
  if not is_utf8 then
    file:fail(bad_at --[[@as integer]], "this is not UTF-8; save the file as UTF-8")
  end
  local entries = grammar:match(file.text, 1, file)
  for _, entry in ipairs(file.entries) do
    local key, at = entry.key, entry.at
    if not key then file:fail(at, 'a text needs a key, as in hello = "Hello!"') end
    ---@cast key string
    if key == "" or #key > phrase.MAX_KEY_BYTES then file:fail(at, "a key has 1 to %d bytes", phrase.MAX_KEY_BYTES) end
    if offsets[key] then file:fail(at, '"%s" is already at %s', key, file:place(offsets[key])) end
    local problem = files.entry_problem(entry.value)
    if problem then file:fail(at, '"%s" %s', key, problem) end
    offsets[key] = at
  end
  file.entries = nil
  return { source = file, entries = entries, offsets = offsets }
end

---@param path string within a mod
---@param place string the same, with the mod's name
---@return "own"|"built_in" section
---@return string tag
local function classify(path, place)
  local folder, stem = path:match "^locale/(.-)([^/.]*)%.lua$"
  local section = folder == "" and "own" or folder == phrase.BUILT_IN .. "/" and "built_in"
  local tag = section and language.parse(stem)
  if not tag then
    text.fail("%s:1: name a locale file for its language, as in locale/de.lua or locale/pt-BR.lua", place)
  end
  ---@cast section "own"|"built_in"
  ---@cast tag string
  return section, tag
end

--- Parses all of a mod's locale files. Raises "file:line:column: message" at the first fault.
---@param snapshot mw.Snapshot
---@param old {snapshot: mw.Snapshot, locale: mw.Locale}? an earlier generation, whose unchanged files are reused
---@return mw.Locale
function files.read(snapshot, old)
  local locale, count = { own = {}, built_in = {} }, 0
  for _, path in ipairs(text.sorted_keys(snapshot.files)) do
    if path:find "^locale/.*%.lua$" then
      local place, contents = snapshot.name .. "/" .. path, snapshot.files[path]
      local section, tag = classify(path, place)
      local twin = locale[section][tag]
      if twin then text.fail("%s:1: %s is for the same language; keep one", place, twin.source.path) end
      count = count + 1
      if count > MAX_FILES then text.fail("%s:1: a mod has at most %d locale files", place, MAX_FILES) end
      locale[section][tag] = old and old.snapshot.files[path] == contents and old.locale[section][tag]
        or parse(place, contents)
    end
  end
  return locale
end

return files
