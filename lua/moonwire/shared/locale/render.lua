--- Turns a phrase into a string in one language.
---
--- A phrase is plain data, so a script or a peer may have made up anything that looks like one. Rendering therefore
--- never raises, shows "?" for what makes no sense, and does a bounded amount of work.
local numbers = require "moonwire.shared.locale.numbers"
local phrase = require "moonwire.shared.phrase"
local text = require "moonwire.text"

--- The longest line that a client accepts. A mod's own texts are cut shorter by its sandbox.
local MAX_BYTES = 8000

--- Each part of a phrase costs its length and a little more. Once all is spent, the other parts are left out.
local ALLOWANCE, PART_COST = 4 * MAX_BYTES, 8

---@alias mw.LocaleEntry string|table<string, string> a text, or its plural forms

--- Finds a key's entry for a reader, and says which language that entry is in.
---@alias mw.FindEntry fun(mod: string, key: string, reader: string?): mw.LocaleEntry?, string?

---@class mw.Rendering
---@field find mw.FindEntry
---@field reader string?
---@field allowance integer

---@param forms table<string, string>
---@param count any
---@param tag string
---@return string
local function choose_form(forms, count, tag)
  local digits = type(count) == "number" and numbers.digits(count) or type(count) == "string" and count or ""
  return forms["=" .. digits] or forms[numbers.category(digits:sub(1, 32), tag)] or forms.other
end

local expand

---@param job mw.Rendering
---@param given mw.Phrase
---@param depth integer
---@return string
local function fill_in(job, given, depth)
  local mod, key = given[2], given[3]
  if type(mod) ~= "string" or type(key) ~= "string" or #key > phrase.MAX_KEY_BYTES then return "?" end
  local entry, tag = job.find(mod, key, job.reader)
  local template = type(entry) == "table" and choose_form(entry, given.count, tag --[[@as string]]) or entry or key
  job.allowance = job.allowance - #template
  return (
    template:gsub(phrase.PLACEHOLDER, function(name)
      local value = given[name]
      if type(value) == "number" and tag then value = numbers.format(value, tag) end
      return value ~= nil and expand(job, value, depth)
    end)
  )
end

---@param job mw.Rendering
---@param value any
---@param depth integer of the phrases around it. Moonwire may wrap a mod's deepest phrase in some of its own
---@return string
function expand(job, value, depth)
  if job.allowance < 0 then return "" end
  job.allowance = job.allowance - PART_COST - (type(value) == "string" and #value or 0)
  if type(value) == "string" then return value end
  if type(value) == "number" then return numbers.digits(value) end
  if not phrase.is(value) or depth > 2 * phrase.MAX_DEPTH then return "?" end
  if value[2] ~= "" then return fill_in(job, value, depth + 1) end
  local parts = {}
  for index = 3, math.min(#value, ALLOWANCE // PART_COST) do
    parts[index - 2] = expand(job, value[index], depth + 1)
  end
  return table.concat(parts)
end

---@param given mw.Text a string is returned as it is
---@param reader string? their language; nil for the default language of each phrase's mod
---@param find mw.FindEntry
---@return string
return function(given, reader, find)
  if type(given) == "string" then return given end
  return text.cut(expand({ find = find, reader = reader, allowance = ALLOWANCE }, given, 0), MAX_BYTES)
end
