--- What `os.date` gives for UTC in the C locale, on any platform. The system's own cannot be used: a browser's ends in
--- 2038, and Windows's ends in 3000 and lacks half of the codes.
local date = require "moonwire.shared.date"
local text = require "moonwire.text"

local DAY_S = 86400
local DAYS = text.words "Sunday Monday Tuesday Wednesday Thursday Friday Saturday"
local MONTHS = text.words "January February March April May June July August September October November December"

--- Codes that stand for other codes, or for a fixed text.
local ALIASES = {
  c = "%a %b %e %T %Y",
  D = "%m/%d/%y",
  F = "%Y-%m-%d",
  h = "%b",
  n = "\n",
  r = "%I:%M:%S %p",
  R = "%H:%M",
  t = "\t",
  T = "%H:%M:%S",
  x = "%D",
  X = "%T",
  z = "+0000",
  Z = "GMT",
}

--- The codes that each modifier may precede. It changes nothing in the C locale.
local MODIFIED = { E = "cCxXyY", O = "deHImMSuUVwWy" }

---@param year integer
---@param month integer
---@return integer days from 1970 to the first of that month
local function days_until(year, month) return date.from_fields { year = year, month = month, day = 1 } // DAY_S end

---@param seconds integer
---@return osdate
local function to_fields(seconds)
  local days, year, month = seconds // DAY_S, 1971 + seconds // (365 * DAY_S), 12
  while days_until(year, 1) > days do
    year = year - 1
  end
  while days_until(year, month) > days do
    month = month - 1
  end
  return {
    year = year,
    month = month,
    day = days - days_until(year, month) + 1,
    hour = seconds // 3600 % 24,
    min = seconds // 60 % 60,
    sec = seconds % 60,
    wday = (days + 4) % 7 + 1,
    yday = days - days_until(year, 1) + 1,
    isdst = false,
  }
end

---@param number integer
---@return string
local function two_digits(number) return ("%02d"):format(number) end

---@param seconds integer
---@return table<string, string|integer> by code, for those that are not in ALIASES
local function expansions(seconds)
  local at = to_fields(seconds) --[[@as table<string, integer>]]
  local since_monday = (at.wday + 5) % 7
  local thursday = to_fields(seconds + (3 - since_monday) * DAY_S) -- an ISO week belongs to the year of its Thursday
  return {
    a = DAYS[at.wday]:sub(1, 3),
    A = DAYS[at.wday],
    b = MONTHS[at.month]:sub(1, 3),
    B = MONTHS[at.month],
    C = at.year // 100,
    d = two_digits(at.day),
    e = ("%2d"):format(at.day),
    g = two_digits(thursday.year % 100),
    G = thursday.year,
    H = two_digits(at.hour),
    I = two_digits((at.hour + 11) % 12 + 1),
    j = ("%03d"):format(at.yday),
    m = two_digits(at.month),
    M = two_digits(at.min),
    p = at.hour < 12 and "AM" or "PM",
    S = two_digits(at.sec),
    u = since_monday + 1,
    U = two_digits((at.yday + 7 - at.wday) // 7),
    V = two_digits((thursday.yday + 6) // 7),
    w = at.wday - 1,
    W = two_digits((at.yday + 6 - since_monday) // 7),
    y = two_digits(at.year % 100),
    Y = at.year,
    ["%"] = "%",
  }
end

---@param format string
---@param values table<string, string|integer>
---@return string
local function expand(format, values)
  return (
    format:gsub("%%([EO]?)(.?)", function(modifier, code)
      local found = values[code] or ALIASES[code] and expand(ALIASES[code], values)
      if found and (modifier == "" or MODIFIED[modifier]:find(code, 1, true)) then return found end
      local problem = 'mw.date has no code "%%%s"; it has those of os.date, such as %%Y, %%m and %%d'
      text.fail(problem, text.clean(modifier .. code))
    end)
  )
end

---@param format string "*t" asks for a table of fields
---@param seconds integer since 1970
---@return string|osdate
return function(format, seconds) return format == "*t" and to_fields(seconds) or expand(format, expansions(seconds)) end
