--- Versions such as "1.2.0", and constraints on them such as ">=1.0, <2".
local version = {}

---@param value any
---@return integer[]? parts up to three
function version.parse(value)
  if type(value) ~= "string" or #value > 32 then return nil end
  local parts = {}
  for part in (value .. "."):gmatch "(.-)%." do
    if not part:match "^%d+$" or #parts == 3 then return nil end
    parts[#parts + 1] = tonumber(part)
  end
  return parts
end

--- Compares the first `count` parts; a missing one is 0.
---@param a integer[]
---@param b integer[]
---@param count integer
---@return integer sign
local function compare(a, b, count)
  for index = 1, count do
    local x, y = a[index] or 0, b[index] or 0
    if x ~= y then return x < y and -1 or 1 end
  end
  return 0
end

---@type table<string, fun(have: integer[], want: integer[]): boolean>
local tests = {
  [">="] = function(have, want) return compare(have, want, 3) >= 0 end,
  [">"] = function(have, want) return compare(have, want, 3) > 0 end,
  ["<="] = function(have, want) return compare(have, want, 3) <= 0 end,
  ["<"] = function(have, want) return compare(have, want, 3) < 0 end,
  ["="] = function(have, want) return compare(have, want, #want) == 0 end,
}
tests[""], tests["=="] = tests["="], tests["="]

--- Whether a version meets a constraint; nil if the constraint is malformed.
---@param have string
---@param constraint string
---@return boolean?
function version.meets(have, constraint)
  if constraint == "*" then return true end
  if #constraint > 128 then return nil end
  local met = true
  for term in (constraint .. ","):gmatch "(.-)," do
    local operator, number = term:match "^%s*([<>=]*)%s*(%S+)%s*$"
    local want = version.parse(number)
    if not want or not tests[operator] then return nil end
    met = met and tests[operator](assert(version.parse(have)), want)
  end
  return met
end

return version
