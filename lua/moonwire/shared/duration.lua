--- Reads a duration such as "90s", "30m", "12h", "7d" or "2w".
local MAX_SECONDS = 100 * 365 * 86400
local SECONDS = { s = 1, m = 60, min = 60, h = 3600, d = 86400, w = 7 * 86400 }

---@param word any
---@return integer? seconds nil unless it is a duration of a second to 100 years
return function(word)
  local count, unit = tostring(word):match "^(%d+)(%a+)$"
  local seconds = SECONDS[unit] and tonumber(count) * 1.0 * SECONDS[unit] or 0
  return seconds >= 1 and seconds <= MAX_SECONDS and math.floor(seconds) or nil
end
