--- Dates in UTC, as seconds since 1970.
local text = require "moonwire.text"

local date = {
  LAST_S = 253402300799, -- the end of the year 9999
  VIRTUAL_START_S = 1893456000, -- where a virtual clock starts: 2030-01-01 00:00:00
}

local DAYS_BEFORE_1970 = 719468 -- from 1 March of the year 0
local MAX_FIELD = 1 << 31

--- The keys that a date may have. The last three are ignored, and are there so that the result of "*t" can be used.
local FIELDS = text.word_set "year month day hour min sec wday yday isdst"

---@param fields table
---@param name string
---@param default integer?
---@return integer
local function read_field(fields, name, default)
  local given = fields[name]
  if given == nil then return default or text.fail('the date has no "%s"', name) end
  local whole = type(given) == "number" and math.tointeger(given)
  if whole and whole > -MAX_FIELD and whole < MAX_FIELD then return whole end
  return text.fail('the date\'s "%s" must be a whole number of at most 32 bits, not %s', name, given)
end

--- Like `os.time`, but in UTC. A field that is out of its range carries over, so month 13 is next year's January.
---@param fields table
---@return integer seconds
function date.from_fields(fields)
  for key in pairs(fields) do
    if not FIELDS[key] then text.fail('a date has no "%s"%s', key, text.instead(key, FIELDS)) end
  end
  local months = read_field(fields, "year") * 12 + read_field(fields, "month") - 3
  local year, month = months // 12, months % 12 -- years start in March, which puts the leap day last
  local days = year * 365 + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - DAYS_BEFORE_1970
  local hours = (days + read_field(fields, "day") - 1) * 24 + read_field(fields, "hour", 0)
  return (hours * 60 + read_field(fields, "min", 0)) * 60 + read_field(fields, "sec", 0)
end

--- Reads a date that is given as seconds or as a table of fields. Raises unless it is in the years 1970 to 9999.
---@param given any
---@return integer seconds
function date.seconds(given)
  local seconds = type(given) == "table" and date.from_fields(given) or given
  if type(seconds) ~= "number" then
    text.fail("a date is seconds since 1970, or a table with year, month and day, not a %s", type(given))
  end
  if seconds >= 0 and seconds < date.LAST_S + 1 then return math.floor(seconds) end
  return text.fail("a date must be in the years 1970 to 9999, and %s seconds is not", seconds)
end

return date
