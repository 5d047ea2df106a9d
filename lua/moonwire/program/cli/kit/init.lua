--- The mod author's commands: `new`, `check`, `types` and `test`.
local config = require "moonwire.program.cli.config"
local core = require "moonwire.core"
local csharp = require "moonwire.program.cli.kit.csharp"
local definitions = require "moonwire.program.cli.kit.definitions"
local files = require "moonwire.program.base.files"
local json = require "moonwire.program.base.json"
local manifest = require "moonwire.shared.mod.manifest"
local paths = require "moonwire.shared.paths"
local system = require "moonwire.program.base.system"
local template = require "moonwire.program.cli.kit.template"
local text = require "moonwire.text"
local typescript = require "moonwire.program.cli.kit.typescript"
local uv = require "luv"

local kit = {}

---@param path string
---@param contents string
local function write(path, contents)
  files.make_parents(path)
  local file, problem = io.open(path, "wb")
  if not (file and file:write(contents) and file:close()) then text.fail("cannot write %s", problem or path) end
end

--- Splits a path into a folder of mods and the name of one, whose dependencies are then looked for beside it. A path
--- that is not a mod is taken as a folder of mods, unless it is mods/NAME and holds another NAME.
---@param path string
---@return string dir the mods folder
---@return string? name
local function locate(path)
  local real = system.real_path(path) or text.fail("there is no folder %s", path)
  for _, part in ipairs { "mod.lua", "schema.mw", "server.lua", "client.lua", "init.lua", "main.lua" } do
    if uv.fs_stat(real .. "/" .. part) then return real:match "^(.*)/([^/]*)$" end
  end
  local dir, name = real:match "^(.*/mods)/([^/]*)$"
  if dir and uv.fs_stat(real .. "/" .. name) then return dir, name end
  return real, nil
end

--- Loads the mods as a server would. The paths in the problems are relative to the working folder where they can be.
---@param path string
---@return mw.Checked
---@return mw.Problem? unread the first error that has left a mod without its schema
local function check_mods(path)
  local dir, name = locate(path)
  local node = core.node()
  local checked = node:call("check", dir, name, config.shipped_mods())
  node:close()
  local here, unread = system.working_folder() .. "/", nil
  for _, problem in ipairs(checked.problems) do
    if problem.severity == "error" and not checked.schemas[problem.file:match "^[^/]*"] then
      unread = unread or problem
    end
    problem.file = dir .. "/" .. problem.file
    if problem.file:sub(1, #here) == here then problem.file = problem.file:sub(#here + 1) end
  end
  return checked, unread
end

---@param problem mw.Problem
---@return string
local function describe(problem)
  local message = (problem.severity == "warning" and "warning: " or "") .. problem.message
  return text.clean_lines(("%s:%d:%d: %s"):format(problem.file, problem.line, problem.column, message))
end

---@param flags {path: string, json: boolean?}
---@return integer exit_code
function kit.check(flags)
  local problems = check_mods(flags.path).problems
  if flags.json then
    print(json.encode { ok = not problems[1], problems = problems })
  else
    for _, problem in ipairs(problems) do
      print(describe(problem))
    end
  end
  return problems[1] and 1 or 0
end

--- Writes what an editor needs to know of the API and of each mod's schema, or else the schemas as TypeScript or C#.
---@param flags {path: string, typescript: string?, csharp: string?}
---@return integer exit_code
function kit.types(flags)
  local dir, name = locate(flags.path)
  local checked, unread = check_mods(flags.path)
  if flags.typescript or flags.csharp then
    if unread then error(describe(unread), 0) end
    if flags.typescript then write(flags.typescript, typescript(checked.schemas)) end
    if flags.csharp then write(flags.csharp, csharp(checked.schemas)) end
    return 0
  end
  for _, mod in ipairs(name and { name } or text.sorted_keys(checked.schemas)) do
    if not checked.schemas[mod] then error(describe(unread or checked.problems[1]), 0) end
    write(("%s/%s/.types/moonwire.lua"):format(dir, mod), definitions(mod, checked.schemas))
  end
  return 0
end

---@param flags {name: string, program: string}
---@return integer exit_code
function kit.new(flags)
  local path = flags.name:gsub("/+$", "")
  local name = path:match "[^/]*$"
  manifest.require_mod_name(name)
  if uv.fs_lstat(path) then text.fail("%s already exists", path) end
  for file, contents in pairs(template) do
    write(path .. "/" .. file, (contents:gsub("@NAME@", name)))
  end
  kit.types { path = path }
  print(("Wrote %s. Next:\n  %s test %s"):format(path, flags.program, path))
  local command = paths.is_windows and "serve" or "host" -- which needs the terminal screen
  print(("  %s %s %s --mods %s --watch"):format(flags.program, command, name, path:match "^(.*)/" or "."))
  return 0
end

--- Runs the specs with the system's busted, which exits the process itself if one fails.
---@param flags {path: string, busted_args: string[]}
---@return integer exit_code
function kit.test(flags)
  local dir, name = locate(flags.path)
  local root = name and ("%s/%s/spec"):format(dir, name) or dir
  if not uv.fs_stat(root) then text.fail("%s has no spec folder; put specs there, named *_spec.lua", flags.path) end
  package.loaded["moonwire.test"] = require "moonwire.program.harness" { mods = dir, shipped = config.shipped_mods() }
  if paths.is_windows then require("pl.path").sep = "/" end -- so that a spec finds its own path as it would on Linux
  local found, runner = pcall(require, "busted.runner")
  if not found then error("this needs busted: apt-get install lua-busted", 0) end
  _G.arg = { [0] = "moonwire test", root, table.unpack(flags.busted_args) }
  runner { standalone = false }
  return 0
end

return kit
