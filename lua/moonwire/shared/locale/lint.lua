--- Compares a mod's locale files with each other and with its scripts, for `moonwire check`.
local built_in = require "moonwire.shared.locale.built_in"
local find_uses = require "moonwire.shared.locale.uses"
local language = require "moonwire.shared.language"
local manifest = require "moonwire.shared.mod.manifest"
local numbers = require "moonwire.shared.locale.numbers"
local phrase = require "moonwire.shared.phrase"
local text = require "moonwire.text"

--- A language needs the plural forms of the whole numbers up to this. French has one more, for millions.
local LARGEST_COMMON_COUNT = 200

local lint = {}

---@alias mw.Warn fun(place: string, format: string, ...: any)

--- Returns a text's placeholders. A plural needs a `count`, even if none of its forms shows it.
---@param entry mw.LocaleEntry
---@return table<string, true>
local function placeholders_of(entry)
  local names = { count = type(entry) == "table" or nil }
  for _, words in pairs(type(entry) == "table" and entry or { entry }) do
    for name in words:gmatch(phrase.PLACEHOLDER) do
      names[name] = true
    end
  end
  return names
end

--- Finds a key in a language or its parents.
---@param files table<string, mw.LocaleFile>
---@param key string
---@param tag string?
---@return mw.LocaleEntry?
local function find(files, key, tag)
  return tag and (files[tag] and files[tag].entries[key] or find(files, key, language.parent(tag)))
end

---@param tag string
---@return table<string, true> categories
local function needed_forms(tag)
  local needed = {}
  for count = 0, LARGEST_COMMON_COUNT do
    needed[numbers.category(tostring(count), tag)] = true
  end
  return needed
end

--- Checks one language's plural forms, and its placeholders against those of the original texts.
---@param file mw.LocaleFile
---@param tag string
---@param find_original fun(key: string): mw.LocaleEntry?
---@param warn mw.Warn
local function check_entries(file, tag, find_original, warn)
  local needed, known = needed_forms(tag), numbers.rules(tag)
  for _, key in ipairs(text.sorted_keys(file.entries)) do
    local entry, original = file.entries[key], find_original(key)
    local function report(format, ...) warn(file.source:place(file.offsets[key]), '"%s" ' .. format, key, ...) end
    for _, form in ipairs(type(entry) == "table" and numbers.CATEGORIES or {}) do
      if needed[form] and not entry[form] then report('lacks the plural form "%s", which %s needs', form, tag) end
      if entry[form] and not known[form] then
        report('has the plural form "%s", which %s never uses%s', form, tag, form == "zero" and '; write ["=0"]' or "")
      end
    end
    local own, wanted = placeholders_of(entry), placeholders_of(original or entry)
    for _, name in ipairs(text.sorted_keys(own)) do
      if not wanted[name] then report("has {%s}, which the original text lacks%s", name, text.hint(name, wanted)) end
    end
    for _, name in ipairs(text.sorted_keys(wanted)) do
      local is_optional = name == "count" and type(original) == "table"
      if not own[name] and not is_optional then report("lacks {%s}, which the original text has", name) end
    end
  end
end

---@param place string
---@param tag string
---@param keys table<string, any>
---@param has fun(key: string): any
---@param warn mw.Warn
local function check_missing(place, tag, keys, has, warn)
  local missing = {}
  for _, key in ipairs(text.sorted_keys(keys)) do
    missing[#missing + 1] = not has(key) and ('"%s"'):format(key) or nil
  end
  if not missing[1] then return end
  warn(place, "%s lacks %d %s: %s", tag, #missing, missing[2] and "keys" or "key", table.concat(missing, ", "))
end

--- Checks a mod's translations of Moonwire's own messages.
---@param files table<string, mw.LocaleFile>
---@param is_client_only boolean
---@param warn mw.Warn
local function check_built_in(files, is_client_only, warn)
  local english = assert(built_in.shipped(language.DEFAULT))
  for _, tag in ipairs(text.sorted_keys(files)) do
    local file = files[tag]
    check_entries(file, tag, function(key) return english[key] end, warn)
    check_missing(file.source:place(1), tag, english, function(key)
      local is_shipped = built_in.shipped(tag:match "^%a+") ~= nil
      return is_shipped or find(files, key, tag) or built_in.is_protected(key) and not is_client_only
    end, warn)
    for _, key in ipairs(text.sorted_keys(file.entries)) do
      if not english[key] then
        warn(file.source:place(file.offsets[key]), 'Moonwire has no message "%s"%s', key, text.hint(key, english))
      end
    end
  end
end

--- Checks the keys and values that a mod's scripts give to `mw.t`.
---@param snapshot mw.Snapshot
---@param texts table<string, mw.LocaleEntry> every key, with its text in the default language if that has one
---@param warn mw.Warn
local function check_scripts(snapshot, texts, warn)
  for _, path in ipairs(text.sorted_keys(snapshot.files)) do
    local source = manifest.is_script(path) and snapshot.files[path] or ""
    for _, use in ipairs(find_uses(source)) do
      local function report(...) warn(("%s/%s:%s"):format(snapshot.name, path, text.place(source, use.at)), ...) end
      if not texts[use.key] then report('no locale file has the key "%s"%s', use.key, text.hint(use.key, texts)) end
      for _, name in ipairs(use.values and text.sorted_keys(placeholders_of(texts[use.key] or "")) or {}) do
        if not use.values[name] then
          report('"%s" needs the value "%s"%s', use.key, name, text.hint(name, use.values))
        end
      end
    end
  end
end

---@param snapshot mw.Snapshot
---@param locale mw.Locale
---@return string[] warnings each starts with its place
function lint.warnings(snapshot, locale)
  local warnings, files, default, texts = {}, locale.own, snapshot.manifest.language, {}
  local function warn(place, format, ...) warnings[#warnings + 1] = place .. ": " .. format:format(...) end
  local function find_original(key) return find(files, key, default) end

  local tags = text.sorted_keys(files)
  for _, tag in ipairs(tags) do
    for key, entry in pairs(files[tag].entries) do
      texts[key] = texts[key] or find_original(key) or entry
    end
  end
  for _, tag in ipairs(tags) do
    check_missing(files[tag].source:place(1), tag, texts, function(key) return find(files, key, tag) end, warn)
    check_entries(files[tag], tag, find_original, warn)
  end
  if not files[default] then
    local what = ("the default language, %s,"):format(default)
    check_missing(snapshot.name .. "/mod.lua:1:1", what, texts, find_original, warn)
  end
  for _, path in ipairs(text.sorted_keys(snapshot.files)) do
    local stem = not path:find "%.lua$" and path:match "^locale/([^/.]*)%."
    local tag = language.parse(stem)
    if tag and not files[tag] then
      warn(("%s/%s:1:1"):format(snapshot.name, path), "this file is not read; texts go in locale/%s.lua", tag)
    end
  end
  check_scripts(snapshot, texts, warn)
  check_built_in(locale.built_in, snapshot.manifest.side == "client", warn)
  return warnings
end

return lint
