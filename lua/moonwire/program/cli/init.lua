--- The program: reads the command line, and runs the command.
local build_parser = require "moonwire.program.cli.flags"
local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local uv = require "luv"

---@type table<string, fun(options: table): integer>
local commands = {
  serve = function(options)
    log.format = options.log or log.format
    local chosen = require("moonwire.program.cli.config").resolve(options)
    log.format = chosen.log
    require "moonwire.program.cli.server"(options, chosen, log.write)
    return loop.run()
  end,
  host = function(options) return require("moonwire.program.cli.play").host(options) end,
  join = function(options) return require("moonwire.program.cli.play").join(options) end,
  bots = function(options) return require "moonwire.program.cli.bots"(options) end,
  find = function(options) return require("moonwire.program.cli.find").run(options) end,
  relay = function(options) return require "moonwire.program.cli.relay"(options) end,
  ctl = function(options) return require "moonwire.program.cli.ctl"(options) end,
}

--- A negative number is one of ctl's words, not an option.
local NEGATIVE = "\0"

---@param args string[]
---@return integer exit_code
return function(args)
  for index, word in ipairs(args) do
    if args[1] == "ctl" and word:find "^%-%.?%d" then args[index] = NEGATIVE .. word end
  end
  local options = build_parser():parse(args)
  for index, word in ipairs(options.words or {}) do
    options.words[index] = word:sub(1, 1) == NEGATIVE and word:sub(2) or word
  end
  if options.dry_run then table.insert(options.words, "--dry-run") end
  if options.force then table.insert(options.words, "--force") end
  if options.command == "ctl" and options.test then table.insert(options.words, "--test") end
  local here, program = uv.cwd() .. "/", uv.exepath()
  options.program = program:sub(1, #here) == here and program:sub(#here + 1):gsub("^[^/]*$", "./%0") or program

  local ok, result = pcall(commands[options.command] or require("moonwire.program.cli.kit")[options.command], options)
  if not ok and log.format == "json" then
    log.write { type = "log", level = "error", side = "server", text = tostring(result) }
  elseif not ok then
    log.farewell(tostring(result))
  end
  loop.close()
  log.flush()
  return ok and result or 1
end
