--- Players' names: which can be kept exactly as they are, and which could pass for each other.
local sys = require "moonwire.sys"
local text = require "moonwire.text"

local MAX_CHARACTERS, MAX_BYTES, MAX_MARKS = 24, 96, 5

local names = {}

--- Unicode's confusable skeleton, without what is invisible, and with single spaces.
---@param name string UTF-8
---@param folded boolean ignores case too
---@return string
local function skeleton(name, folded)
  local points, marks_from = {}, 1
  for _, written in utf8.codes(name) do
    for _, point in utf8.codes(sys.likeness(written, folded)) do
      local place = #points + 1
      if sys.character_kind(point) ~= "mark" then marks_from = place + 1 end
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
---@return string[]
function names.looks(name) return { "=" .. skeleton(name, false), "~" .. skeleton(name, true) } end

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
    local kind = sys.character_kind(point)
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
