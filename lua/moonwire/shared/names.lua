--- The rules for players' names: which are valid, and which look so alike that one player could pose as another.
local phrase = require "moonwire.shared.phrase"
local text = require "moonwire.text"
local unicode = require "moonwire.unicode"

local MAX_CHARACTERS, MAX_BYTES, MAX_MARKS = 24, 96, 5

--- A typed spelling may be longer than the name, since it may write each accent as a separate combining mark.
local MAX_SPELLING_BYTES = 4 * MAX_BYTES

local names = { MAX_BYTES = MAX_BYTES }

--- Computes a name's skeleton, as in Unicode's TR39: characters that look alike map to the same one. Invisible
--- characters are dropped, and runs of spaces become one.
---@param name string UTF-8
---@param folded boolean ignores case too
---@return string
local function skeleton(name, folded)
  local points, marks_from = {}, 1
  for _, written in utf8.codes(name) do
    for _, point in utf8.codes(unicode.likeness(written, folded)) do
      local place = #points + 1
      if unicode.kind(point) ~= "mark" then marks_from = place + 1 end
      while place > marks_from and points[place - 1] > point do -- marks look the same in any order
        place = place - 1
      end
      table.insert(points, place, point)
    end
  end
  return text.trim((utf8.char(table.unpack(points)):gsub(" +", " ")))
end

--- Returns a name's two skeletons, with and without case. Two names are confusable if either skeleton is equal. One
--- would not do: "I" looks like "l" and is also the capital of "i", so folding both at once would make "Ali" equal
--- "All".
---@param name string a valid one
---@return string exact
---@return string folded
function names.skeletons(name) return skeleton(name, false), skeleton(name, true) end

--- Like `skeletons`, for an unchecked word that somebody typed. Returns nothing if it cannot be a spelling of a name.
---@param word string
---@return string? exact
---@return string? folded
function names.skeletons_of_word(word)
  if #word <= MAX_SPELLING_BYTES and utf8.len(word) then return names.skeletons(word) end
end

--- Whether a typed word means this name, by the rule that keeps two players from having both.
---@param word string
---@param name string
---@return boolean
function names.match(word, name)
  local exact, folded = names.skeletons_of_word(word)
  local own_exact, own_folded = names.skeletons_of_word(name)
  return exact ~= nil and (exact == own_exact or folded == own_folded)
end

--- Appends a number to a name, shortening the name if it would otherwise be too long.
---@param name string a valid one
---@param number integer
---@return string
function names.numbered(name, number)
  local digits = tostring(number)
  return name:sub(1, (utf8.offset(name, MAX_CHARACTERS - #digits + 1) or #name + 1) - 1) .. digits
end

--- Checks a name that a player asks for.
---@param name any
---@return mw.Text? problem
function names.problem(name)
  if type(name) ~= "string" then return phrase.built_in "name_empty" end
  if #name > MAX_BYTES or (utf8.len(name) or 0) > MAX_CHARACTERS then
    return phrase.built_in("name_long", { count = MAX_CHARACTERS })
  end
  if text.clean(name) ~= name then return phrase.built_in "name_encoding" end
  local marks = MAX_MARKS
  for _, point in utf8.codes(name) do
    local kind = unicode.kind(point)
    if kind == "unfit" then return phrase.built_in("name_character", { character = ("U+%04X"):format(point) }) end
    marks = kind == "mark" and marks + 1 or 0
    if marks > MAX_MARKS then return phrase.built_in("name_marks", { count = MAX_MARKS }) end
  end
  local visible = skeleton(name, false)
  if visible == "" then return phrase.built_in "name_empty" end
  if visible:find "^#" or name:find "^%s" or name:find "%s$" or name:find '"' then
    return phrase.built_in "name_punctuation"
  end
end

return names
