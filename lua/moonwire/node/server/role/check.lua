--- `moonwire check`: loads mods as a server would, with no socket and nothing saved, and collects what is wrong.
local lint = require "moonwire.shared.mod.lint"
local locale_lint = require "moonwire.shared.locale.lint"
local misplaced = require "moonwire.node.mods.misplaced"
local order = require "moonwire.shared.mod.order"
local text = require "moonwire.text"

---@class mw.Problem
---@field file string within the mods folder
---@field line integer
---@field column integer
---@field severity "error"|"warning"
---@field message string

---@class mw.Checked
---@field problems mw.Problem[]
---@field schemas table<string, mw.Schema> of the mods whose schema is valid

--- Splits a message into its place and its text. One that names no place is attributed to the manifest.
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

--- Checks the schemas of a mod and its dependencies.
---@param server mw.Server
---@param name string
---@param checked mw.Checked
---@return mw.Generation[] mods in load order, so the mod itself is last
local function prepare(server, name, checked)
  local prepared, by_name = {}, {}
  for index, found in ipairs(order({ name }, function(wanted) return server.sources:from_files(wanted) end)) do
    prepared[index] = server.swap:prepare(found, by_name)
    by_name[found.name], checked.schemas[found.name] = prepared[index], prepared[index].schema
  end
  return prepared
end

--- Starts the last of these mods, or raises. A server cannot load a client-only mod, so its main script is only tried.
---@param server mw.Server
---@param mods mw.Generation[] in load order
local function start(server, mods)
  local name = mods[#mods].name
  if mods[#mods].snapshot.manifest.side ~= "client" then
    return server.running.by_name[name] or server.deploy:load { name }
  end
  for index, mod in ipairs(mods) do
    if mod.snapshot.manifest.side ~= "client" and not server.running.by_name[mod.name] then
      server.deploy:load { mod.name }
    end
    mods[index] = server.running.by_name[mod.name] or mod
  end
  local problem = server.swap:preflight(mods)
  if problem then error(problem, 0) end
end

---@param server mw.Server one that has loaded no mod
---@param only string? otherwise every mod in the folder
---@return mw.Checked
return function(server, only)
  local checked, seen, folder = { problems = {}, schemas = {} }, {}, server.sources.folder
  local function add(problem)
    local key = problem.file .. problem.line .. problem.message
    if not seen[key] then table.insert(checked.problems, problem) end
    seen[key] = true
  end
  local function report(mod, severity, message) add(locate(mod, severity, message)) end
  local function warn(mod, found)
    for _, stray in ipairs(found) do
      add { file = mod .. "/" .. stray.path, line = 1, column = 1, severity = "warning", message = stray.advice }
    end
  end

  for _, name in ipairs(only and { only } or misplaced.list_folders(folder.dir)) do
    warn(name, misplaced.find(folder:root(name)))
  end
  local names = only and { only } or folder:list()
  if not names[1] and not checked.problems[1] then
    report(".", "error", "there is no mod here: a mod is a folder with a mod.lua")
  end
  for _, name in ipairs(names) do
    local ok, problem = pcall(function()
      local mods = prepare(server, name, checked)
      warn(name, misplaced.find_unreachable(text.sorted_keys(mods[#mods].snapshot.files)))
      for _, warning in ipairs(lint.warnings(mods[#mods].snapshot)) do
        report(name, "warning", warning)
      end
      for _, warning in ipairs(locale_lint.warnings(mods[#mods].snapshot, mods[#mods].locale)) do
        report(name, "warning", warning)
      end
      start(server, mods)
    end)
    if not ok then report(name, "error", problem) end
    for _, notice in ipairs(server.outbox:drain() or {}) do
      if notice.fault or notice.finding then
        report(notice.mod or name, notice.level == "warn" and notice.mod and "warning" or "error", notice.text)
      end
    end
  end
  return checked
end
