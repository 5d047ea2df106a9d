--- What a generation leaves unfinished when it ends: tasks that are waiting, and holds that cannot go on.
local holds = require "moonwire.sandbox.holds"
local mod = require "moonwire.sandbox.mod"
local tasks = require "moonwire.sandbox.tasks"
local text = require "moonwire.text"

local MAX_LEVELS = 200

local unfinished = {}

---@param thread thread
---@param level integer
---@return boolean
local function has_closable(thread, level)
  for index = 1, math.maxinteger do
    local name, value = debug.getlocal(thread, level, index)
    if not name then break end
    local metatable = type(value) == "table" and debug.getmetatable(value)
    if metatable and rawget(metatable, "__close") then return true end
  end
  return false
end

--- Where in the mod's own code a task waits, and whether any of its variables may have to be closed.
---@param task mw.Task
---@return string? place
---@return boolean must_close
local function examine(task)
  local prefix, place = "@" .. mod.name .. "/", nil
  for level = 0, MAX_LEVELS do
    local info = debug.getinfo(task.thread, level, "Sl")
    if not info then return place, false end
    if info.source:sub(1, #prefix) == prefix then
      place = place or ("%s:%d"):format(info.source:sub(2), info.currentline)
    end
    if info.what ~= "C" and not info.source:find "^@moonwire/" and has_closable(task.thread, level) then
      return place, true
    end
  end
  return place, true
end

--- Reports what ending this generation would interrupt, without changing anything.
---@param subjects table<string, string|false>? on a server: the next generation's holds, and each one's entity field
---@return {place: string, count: integer}[] tasks
---@return boolean must_wind_down ending this generation would run some of its code
function mod.entries.unfinished(subjects)
  local counts, must_wind_down = {}, subjects ~= nil and holds.has_outdated(subjects)
  for _, task in ipairs(tasks.waiting()) do
    local place, must_close = examine(task)
    place = place or task.label
    counts[place], must_wind_down = (counts[place] or 0) + 1, must_wind_down or must_close
  end
  local list = {}
  for index, place in ipairs(text.sorted_keys(counts)) do
    list[index] = { place = place, count = counts[place] }
  end
  return list, must_wind_down
end

--- Closes the waiting tasks that have to-be-closed variables, and releases the holds that cannot continue. This cannot
--- be undone, so the node calls it only when the generation is certain to end.
---@param subjects table<string, string|false>?
function unfinished.wind_down(subjects)
  for _, task in ipairs(tasks.waiting()) do
    if select(2, examine(task)) then tasks.unwind(task) end
  end
  if subjects then holds.release_outdated(subjects) end
end

mod.entries.wind_down = unfinished.wind_down

return unfinished
