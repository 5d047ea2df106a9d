--- Gives a standby a recorded feed with one value replaced, by way of the fuzzer's target `records`: [PATTERN...].
--- It tries each place whose name matches, with values of each type. Prints how many feeds were refused.
local trial = require "trial"

--- These are places in the fuzzer's list of odd values: nil, -1, the largest integer, NaN, a string and a table.
local ODD_VALUES = { 0, 4, 8, 10, 13, 15 }

local patterns = { ... }

local function is_wanted(name)
  for _, pattern in ipairs(patterns) do
    if name:find(pattern) then return true end
  end
  return not patterns[1]
end

local run, places = loadfile "spec/fuzz/migration/init.lua"("records", { inject = trial.inject, trace = type })
local tried, refused = 0, 0
for number, name in ipairs(places) do
  for _, value in ipairs(is_wanted(name) and ODD_VALUES or {}) do
    local ok, has_started = pcall(run, ("<BI2BBB"):pack(number % 2, number - 1, 0, 1, value))
    if not ok then error(("%s as odd value %d: %s"):format(name, value, has_started), 0) end
    tried, refused = tried + 1, refused + (has_started and 0 or 1)
  end
end
print(("%d of %d were refused"):format(refused, tried))
