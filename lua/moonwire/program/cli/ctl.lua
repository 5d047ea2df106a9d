--- `moonwire ctl`: one command; or without one, a console at a terminal and otherwise the lines of standard input.
local config = require "moonwire.program.cli.config"
local control = require "moonwire.program.cli.control"
local json = require "moonwire.program.base.json"
local keys = require "moonwire.program.base.keys"
local text = require "moonwire.shared.text"
local uv = require "luv"

local HISTORY_LINES = 1000

---@param folder string
---@param words string[]
---@param as_json boolean?
---@return boolean ok
local function run(folder, words, as_json)
  -- The server has another working folder.
  if words[1] == "backup" and words[2] and not words[2]:find "^/" then words[2] = uv.cwd() .. "/" .. words[2] end
  local result = control.ask(folder, words)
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
  return result.ok
end

--- The code of `eval` keeps its quotes.
---@param folder string
---@param line string
---@param as_json boolean?
---@return boolean ok
local function run_line(folder, line, as_json)
  local words, mod, code = {}, line:match "^%s*eval%s+(%S+)%s+(%S.*)"
  for _, word in ipairs(mod and { "eval", mod, code } or text.words(line)) do
    as_json, words[#words + 1] = as_json or word == "--json", word ~= "--json" and word or nil
  end
  return not words[1] or words[1]:find "^#" ~= nil or run(folder, words, as_json)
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
  keys.make_private_file(history)
  uv.fs_lchown(history, uv.fs_stat(folder).uid, -1) -- root's would be of no use to the server's user
  readline.set_options { histfile = history, keeplines = HISTORY_LINES, auto_add = false }
  readline.set_complete_function(function(line, _, to) return complete(folder, line:sub(1, to - 1)) end)
  for line in readline.readline, "moonwire> " do
    if line:find "^%s*quit%s*$" or line:find "^%s*exit%s*$" then break end
    if line:find "%S" and not line:find "^%s*password" then
      readline.add_history(line)
      readline.save_history()
      readline.set_options { histfile = "" } -- or its next save would write this line again
      readline.set_options { histfile = history }
    end
    run_line(folder, line, as_json)
  end
  return 0
end

---@param flags {json: boolean?, words: string[]}
---@return integer exit_code
return function(flags)
  local folder = config.resolve(flags).data
  if flags.words[1] then return run(folder, flags.words, flags.json) and 0 or 1 end
  if uv.guess_handle(0) == "tty" then return console(folder, flags.json) end
  for line in io.stdin:lines() do
    line = text.trim(text.without_bom(line))
    if line == "quit" or line == "exit" then break end
    if not run_line(folder, line, flags.json) then return 1 end
  end
  return 0
end
