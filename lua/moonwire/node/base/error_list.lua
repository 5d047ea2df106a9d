--- A bounded list of distinct script errors, each with a count.
---
--- Each error has a source, and a group within that source. When the list is full, the largest group of the source that
--- has the most errors loses its oldest, so a flood only pushes out its own kind.
local error_text = require "moonwire.node.base.error_text"

--- One source's further errors from a line count as repeats of its latest.
local MAX_PER_LINE = 4

---@class mw.ListedError
---@field mod string? none for an error in Moonwire's own code
---@field source string
---@field group string
---@field place string the mod, build, file and line
---@field shape string
---@field count integer
---@field serial integer higher for one that was seen later
---@field [string] any whatever the list's owner keeps

---@class mw.ErrorList
---@field most integer
---@field size integer
---@field serial integer
---@field by_place table<string, mw.ListedError[]>
local ErrorList = {}
ErrorList.__index = ErrorList

---@param most integer
---@return mw.ErrorList
function ErrorList.new(most) return setmetatable({ most = most, size = 0, serial = 0, by_place = {} }, ErrorList) end

---@return mw.ListedError[] errors the one that was seen longest ago first
function ErrorList:all()
  local all = {}
  for _, listed in pairs(self.by_place) do
    table.move(listed, 1, #listed, #all + 1, all)
  end
  table.sort(all, function(a, b) return a.serial < b.serial end)
  return all
end

---@param entry mw.ListedError
function ErrorList:remove(entry)
  local listed = self.by_place[entry.place]
  for index = #listed, 1, -1 do
    if listed[index] == entry then table.remove(listed, index) end
  end
  self.by_place[entry.place], self.size = listed[1] and listed, self.size - 1
end

--- Returns the largest set of entries that have the same value of a field. Of two equals, the older one wins.
---@param entries mw.ListedError[] oldest first
---@param field "source"|"group"
---@return mw.ListedError[]
local function largest_by(entries, field)
  local sets, largest = {}, {}
  for _, entry in ipairs(entries) do
    sets[entry[field]] = sets[entry[field]] or {}
    table.insert(sets[entry[field]], entry)
  end
  for _, entry in ipairs(entries) do
    if #sets[entry[field]] > #largest then largest = sets[entry[field]] end
  end
  return largest
end

---@param listed mw.ListedError[] those from one place
---@param shape string
---@param source string
---@param has_line boolean
---@return mw.ListedError?
local function find(listed, shape, source, has_line)
  for _, entry in ipairs(listed) do
    if entry.shape == shape then return entry end
  end
  local own, latest = 0, nil
  for index, entry in ipairs(has_line and listed or {}) do
    local is_compared = index <= MAX_PER_LINE or entry.source == source -- comparing words is slow
    if is_compared and error_text.is_same(entry.shape, shape) then return entry end
    if entry.source == source then
      own, latest = own + 1, latest and latest.serial > entry.serial and latest or entry
    end
  end
  return own >= MAX_PER_LINE and latest or nil
end

--- Counts an error, and returns its entry, which may be new.
---@param mod string?
---@param parsed mw.ParsedError
---@param source string
---@param group string
---@param count integer
---@param build string? errors of different builds are counted apart
---@return mw.ListedError
function ErrorList:add(mod, parsed, source, group, count, build)
  local place = ("%s %s %s:%d"):format(mod or "", build or "", parsed.file or "", parsed.line or 0)
  local shape = error_text.shape(parsed.message)
  local entry = find(self.by_place[place] or {}, shape, source, parsed.line ~= nil)
  self.serial = self.serial + 1
  if entry then
    entry.count, entry.serial = entry.count + count, self.serial
    return entry
  end
  entry =
    { mod = mod, source = source, group = group, place = place, shape = shape, count = count, serial = self.serial }
  self.by_place[place], self.size = self.by_place[place] or {}, self.size + 1
  table.insert(self.by_place[place], entry)
  if self.size > self.most then self:remove(largest_by(largest_by(self:all(), "source"), "group")[1]) end
  return entry
end

return ErrorList
