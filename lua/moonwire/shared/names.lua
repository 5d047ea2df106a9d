--- Players' names: which can be kept exactly as they are, and which could pass for each other.
local text = require "moonwire.shared.text"
local unicode = require "moonwire.unicode"

local MAX_CHARACTERS, MAX_BYTES, MAX_MARKS = 24, 96, 5

--- A name with its accents written as separate marks is longer than the name itself.
local MAX_SPELLING_BYTES = 4 * MAX_BYTES

local names = {}

--- Unicode's confusable skeleton, without what is invisible, and with single spaces.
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

--- Two names could pass for each other if they share one of these. There are two, since "I" looks like "l" and is a
--- capital "i", and yet "Ali" is not "All".
---@param name string a sound one
---@return string exact
---@return string folded
function names.looks(name) return skeleton(name, false), skeleton(name, true) end

--- `looks` for a word that somebody typed, which may be anything. Nothing, if it cannot be a spelling of a name.
---@param word string
---@return string? exact
---@return string? folded
function names.looks_of_word(word)
  if #word <= MAX_SPELLING_BYTES and utf8.len(word) then return names.looks(word) end
end

--- Whether a typed word means this name, by the rule that keeps two players from having both.
---@param word string
---@param name string
---@return boolean
function names.match(word, name)
  local exact, folded = names.looks_of_word(word)
  local own_exact, own_folded = names.looks_of_word(name)
  return exact ~= nil and (exact == own_exact or folded == own_folded)
end

--- A name with a number after it, shortened as far as that needs.
---@param name string a sound one
---@param number integer
---@return string
function names.numbered(name, number)
  local digits = tostring(number)
  return name:sub(1, (utf8.offset(name, MAX_CHARACTERS - #digits + 1) or #name + 1) - 1) .. digits
end

---@param name any
---@return string? problem
function names.problem(name)
  if type(name) ~= "string" then return "A name cannot be empty." end
  if #name > MAX_BYTES or (utf8.len(name) or 0) > MAX_CHARACTERS then
    return ("A name has at most %d characters."):format(MAX_CHARACTERS)
  end
  if text.clean(name) ~= name then return "A name must be UTF-8, without control characters." end
  local marks = MAX_MARKS
  for _, point in utf8.codes(name) do
    local kind = unicode.kind(point)
    if kind == "unfit" then
      return ("A name cannot contain U+%04X, which is invisible, private or not assigned."):format(point)
    end
    marks = kind == "mark" and marks + 1 or 0
    if marks > MAX_MARKS then
      return ("A name cannot start with a combining mark, or have more than %d in a row."):format(MAX_MARKS)
    end
  end
  local look = skeleton(name, false)
  if look == "" then return "A name cannot be empty." end
  if look:find "^#" or name:find "^%s" or name:find "%s$" or name:find '"' then
    return 'A name cannot start with "#", start or end with a space, or contain double quotes.'
  end
end

return names
