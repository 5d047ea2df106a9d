--- Describes what a deploy did to one mod, for the log and for the operator.
local changes = require "moonwire.shared.mod.changes"

local MAX_LISTED_TASKS = 8

---@param tasks {place: string, count: integer}[]
---@return string?
local function describe_tasks(tasks)
  local places = {}
  for index = 1, math.min(#tasks, MAX_LISTED_TASKS) do
    places[index] = ("%d at %s"):format(tasks[index].count, tasks[index].place)
  end
  local rest = #tasks > MAX_LISTED_TASKS and (", and more at %d other lines"):format(#tasks - MAX_LISTED_TASKS) or ""
  return places[1] and ("sleeping tasks that end: %s%s"):format(table.concat(places, ", "), rest)
end

---@param verb string
---@param deployed mw.Deployed
---@return string
return function(verb, deployed)
  local build = deployed.hash:sub(1, 8)
  local head = ("%s %s: generation %d, build %s"):format(verb, deployed.name, deployed.generation, build)
  local half = deployed.client_changed and ", new client half" or ", same client half"
  local lines = deployed.changes and { head .. half, table.unpack(changes.describe(deployed.changes)) } or { head }
  for _, rename in ipairs(deployed.renamed or {}) do
    lines[#lines + 1] = ("%s has the data of %s"):format(rename.to, rename.from)
  end
  lines[#lines + 1] = describe_tasks(deployed.ended_tasks or {})
  lines[#lines + 1] = deployed.save and ('the data from before its migration is in the save "%s"'):format(deployed.save)
  return table.concat(lines, "\n  ")
end
