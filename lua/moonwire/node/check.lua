--- `moonwire check`: loads mods as a server would, with no socket and nothing saved, and gathers what is wrong.
local lint = require "moonwire.shared.mod.lint"
local order = require "moonwire.shared.mod.order"
local outbox = require "moonwire.node.outbox"
local running = require "moonwire.node.mods.running"
local snapshot = require "moonwire.node.mods.snapshot"

---@class mw.Problem
---@field file string within the mods folder
---@field line integer
---@field column integer
---@field severity "error"|"warning"
---@field message string

---@class mw.Checked
---@field problems mw.Problem[]
---@field schemas table<string, mw.Schema> of the mods whose schema is sound

--- A message that names no place belongs to the manifest.
---@param mod string
---@param severity "error"|"warning"
---@param message string
---@return mw.Problem
local function locate(mod, severity, message)
  local file, line, rest = message:match "([%w_%-]+/[^:%s]+):(%d+):(.*)"
  local column, after = (rest or ""):match "^(%d+):(.*)"
  return {
    file = file or mod .. "/mod.lua",
    line = tonumber(line or 1),
    column = tonumber(column or 1),
    severity = severity,
    message = ((after or rest or message):gsub("^ ", "")),
  }
end

---@param dir string
---@param name string
---@param checked mw.Checked
---@return mw.Generation[]
local function prepare(dir, name, checked)
  local prepared, by_name = {}, {}
  for index, found in ipairs(order({ name }, function(wanted) return snapshot.read(dir, wanted) end)) do
    prepared[index] = running.prepare(found, by_name)
    by_name[found.name], checked.schemas[found.name] = prepared[index], prepared[index].schema
  end
  return prepared
end

---@param serve fun(options: table)
---@param dir string
---@param only string? otherwise every mod in the folder
---@return mw.Checked
return function(serve, dir, only)
  local checked, seen = { problems = {}, schemas = {} }, {}
  local function report(mod, severity, message)
    local problem = locate(mod, severity, message)
    local key = problem.file .. problem.line .. problem.message
    if not seen[key] then table.insert(checked.problems, problem) end
    seen[key] = true
  end

  serve { dir = dir, empty = true }
  local deploy = require "moonwire.node.server.deploy"
  local names = only and { only } or snapshot.list(dir)
  if not names[1] then report(".", "error", "there is no mod here: a mod is a folder with a mod.lua") end
  for _, name in ipairs(names) do
    local ok, problem = pcall(function()
      local mods = prepare(dir, name, checked)
      for _, warning in ipairs(lint.warnings(mods[#mods].snapshot)) do
        report(name, "warning", warning)
      end
      if mods[#mods].snapshot.manifest.side ~= "client" then return running.by_name[name] or deploy.load { name } end
      for index, mod in ipairs(mods) do
        if mod.snapshot.manifest.side ~= "client" and not running.by_name[mod.name] then deploy.load { mod.name } end
        mods[index] = running.by_name[mod.name] or mod
      end
      local failure = running.rehearse(mods)
      if failure then error(failure, 0) end
    end)
    if not ok then report(name, "error", problem) end
    for _, notice in ipairs(outbox.drain() or {}) do
      if notice.fault or notice.finding then
        report(notice.mod or name, notice.level == "warn" and notice.mod and "warning" or "error", notice.text)
      end
    end
  end
  return checked
end
