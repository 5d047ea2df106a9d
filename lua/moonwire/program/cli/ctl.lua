--- `moonwire ctl` sends one command to a running server. Without a command it opens a console, or reads commands from
--- standard input if that is not a terminal.
local config = require "moonwire.program.cli.config"
local control = require "moonwire.program.cli.control"
local ctl_commands = require "moonwire.program.cli.ctl_commands"
local files = require "moonwire.program.base.files"
local input = require "moonwire.program.base.input"
local json = require "moonwire.program.base.json"
local paths = require "moonwire.shared.paths"
local split_line = require "moonwire.shared.ctl_line"
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"
local uv = require "luv"

local HISTORY_LINES = 1000

---@param name string?
---@return {arguments: string?, is_secret: boolean?, is_slow: boolean?} declaration empty for a mod's command
local function declaration_of(name)
  for _, command in ipairs(ctl_commands) do
    if command.name == name then return command end
  end
  return {}
end

--- Reads a line from standard input. A terminal prompts for it, and does not show what is typed.
---@param name string the setting
---@return string
local function read_secret(name)
  local is_terminal = uv.guess_handle(0) == "tty"
  local line
  if is_terminal then
    system.require_linux("typing a secret unseen", "give it on standard input, from a file or a pipe")
    local script = [[trap 'stty echo; echo >&2' EXIT; trap exit INT; stty -echo; printf 'The secret: ' >&2; head -n 1]]
    local pipe <close> = assert(io.popen(script))
    line = pipe:read "l"
  else
    line = io.stdin:read "l"
  end
  line = text.trim(text.without_bom(line or ""))
  return line ~= "" and line or text.fail('no value was read for %s; to clear it, set it to ""', name)
end

---@param folder string
---@param words string[]
---@param as_json boolean?
---@return boolean ok
---@return table data
local function run(folder, words, as_json)
  local command = declaration_of(words[1])
  if words[1] == "set" and words[3] == "-" and not words[4] then
    local secrets = control.ask(folder, { "settings" }).data.secrets or {}
    if secrets[words[2]] ~= nil then words[3] = read_secret(words[2]) end
  end
  if command.arguments == "[FILE]" and words[2] and not paths.is_absolute(paths.clean(words[2])) then
    words[2] = system.working_folder() .. "/" .. words[2] -- the server has another working folder
  end
  local given = text.word_set(table.concat(words, " "))
  local result =
    control.ask(folder, words, command.is_slow or given["--test"] or given["--rehearse"] or given["--spec"])
  if as_json then
    result.data.ok = result.ok
    io.stdout:write(json.encode(result.data), "\n"):flush()
  elseif result.ok then
    io.stdout:write(result.text:gsub("[^\n]+", text.clean), "\n"):flush()
    for _, remark in ipairs(result.data.remarks or {}) do -- so that $(moonwire ctl invite) is the invite alone
      io.stderr:write(text.clean(remark), "\n")
    end
  else
    io.stderr:write("moonwire: ", text.clean_lines(result.text), "\n")
  end
  return result.ok, result.data
end

--- Runs a line, which may have --json before the command or at its end.
---@param folder string
---@param line string
---@param as_json boolean?
---@return boolean ok
---@return table? data
local function run_line(folder, line, as_json)
  local words, command = {}, line:gsub("^%s*%-%-json%s", ""):gsub("%s%-%-json%s*$", "")
  as_json = as_json or command ~= line
  for _, word in ipairs(split_line(command, ctl_commands)) do
    as_json, words[#words + 1] = as_json or word == "--json", word ~= "--json" and word or nil
  end
  if not words[1] or words[1]:find "^#" then return true end
  return run(folder, words, as_json)
end

---@param folder string
---@param before string the line up to the cursor
---@return string[]
local function complete(folder, before)
  local last = before:match "%S*$"
  local words = { "complete", table.unpack(text.words(before:sub(1, #before - #last))) }
  words[#words + 1] = last:gsub('^"', "")
  local found = control.ask(folder, words).data.words or {}
  for index, word in ipairs(found) do
    found[index] = text.clean(word:find " " and '"' .. word .. '"' or word)
  end
  return found
end

--- Whether a line must stay out of the history. Only its start is compared, so that "password=x" does too.
---@param line string
---@return boolean
local function is_secret(line)
  for _, command in ipairs(ctl_commands) do
    if command.is_secret and line:find("^%s*" .. command.name) then return true end
  end
  return false
end

---@param folder string
---@param as_json boolean?
---@return integer exit_code
local function console(folder, as_json)
  local status = control.ask(folder, { "status" })
  if not status.ok then error(status.text, 0) end
  print(
    ('%s: %d online. "help" lists the commands, Tab completes, and Ctrl+D leaves.'):format(
      text.clean(status.data.name),
      status.data.players
    )
  )

  local readline, history = require "readline", folder .. "/history"
  files.create(history, "")
  uv.fs_lchown(history, uv.fs_stat(folder).uid, -1) -- under sudo, the server's user must still own it
  readline.set_options { histfile = history, keeplines = HISTORY_LINES, auto_add = false }
  readline.set_complete_function(function(line, _, to) return complete(folder, line:sub(1, to - 1)) end)
  local function remember(line)
    readline.add_history(line)
    readline.save_history()
    readline.set_options { histfile = "" } -- or its next save would write this line again
    readline.set_options { histfile = history }
  end
  for line in readline.readline, "moonwire> " do
    if line:find "^%s*quit%s*$" or line:find "^%s*exit%s*$" then break end
    local command = line:gsub("%-%-json%s", ""):gsub('"', "")
    local is_set = command:find "^%s*set[%s=]" -- only its answer tells whether the value was a secret
    if line:find "%S" and not is_set and not is_secret(command) then remember(line) end
    local ok, data = run_line(folder, line, as_json)
    if is_set and ok and assert(data).secret == nil then remember(line) end
  end
  return 0
end

---@param flags {json: boolean?, words: string[]}
---@return integer exit_code
return function(flags)
  local folder = config.resolve(flags).data
  if flags.words[1] then return run(folder, flags.words, flags.json) and 0 or 1 end
  local is_terminal = uv.guess_handle(0) == "tty"
  if is_terminal and not paths.is_windows then return console(folder, flags.json) end
  for line in is_terminal and input.prompted_lines "moonwire> " or io.stdin:lines() do
    line = text.trim(text.without_bom(line))
    if line == "quit" or line == "exit" then break end
    if not run_line(folder, line, flags.json) and not is_terminal then return 1 end
  end
  return 0
end
