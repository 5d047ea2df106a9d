--- The program's entry point: parses the command line, runs the command, and reports an error that ends it.
if require("moonwire.shared.paths").is_windows then require "moonwire.program.base.windows" end

local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local parse = require "moonwire.program.cli.parser"
local system = require "moonwire.program.base.system"

--- Each command loads its modules only when it runs. It returns an exit code, or nil if the user has chosen another
--- command at its prompt, which it has then written to the flags.
---@type table<string, fun(flags: table): integer?>
local commands = {
  serve = function(flags) return require "moonwire.program.cli.server.serve"(flags) end,
  host = function(flags) return require "moonwire.program.cli.play.host"(flags) end,
  join = function(flags) return require "moonwire.program.cli.play.join"(flags) end,
  bots = function(flags) return require "moonwire.program.cli.bots"(flags) end,
  find = function(flags) return require("moonwire.program.cli.find").run(flags) end,
  relay = function(flags) return require "moonwire.program.cli.relay"(flags) end,
  ctl = function(flags) return require "moonwire.program.cli.ctl"(flags) end,
  ["restore-backup"] = function(flags) return require "moonwire.program.cli.restore_backup"(flags) end,
  new = function(flags) return require("moonwire.program.cli.kit").new(flags) end,
  check = function(flags) return require("moonwire.program.cli.kit").check(flags) end,
  types = function(flags) return require("moonwire.program.cli.kit").types(flags) end,
  test = function(flags) return require("moonwire.program.cli.kit").test(flags) end,
}

--- How a user in the working folder would type this program, for hints that show a command.
---@return string
local function program_path()
  local here, program = system.working_folder() .. "/", system.program()
  local path = program:sub(1, #here) ~= here and program or program:sub(#here + 1):gsub("^[^/]*$", "./%0")
  path = path:gsub("/", package.config:sub(1, 1))
  return path:find " " and '"' .. path .. '"' or path
end

---@param flags table
---@return integer exit_code
local function run(flags) return commands[flags.command](flags) or run(flags) end

---@param args string[]
---@return integer exit_code
return function(args)
  if args[1] == "--job" then return require "moonwire.program.cli.job"() end
  local flags = parse(args)
  flags.program = program_path()
  local ok, result = pcall(run, flags)
  if not ok and log.is_json() then
    log.write { type = "log", level = "error", side = "server", text = tostring(result) }
  elseif not ok then
    log.fatal(tostring(result))
  end
  loop.close()
  log.flush()
  return ok and result or 1
end
