--- The control socket. `ctl` sends a line of JSON, {"words": [...], "who": "..."}, and gets one back. Only the server's
--- own user can connect, so `who` is believed.
local input = require "moonwire.program.base.input"
local json = require "moonwire.program.base.json"
local loop = require "moonwire.program.base.loop"
local refusal = require "moonwire.shared.refusal"
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"
local uv = require "luv"

local MAX_REQUEST_BYTES, ANSWER_TIMEOUT_MS, BACKLOG = 64 * 1024, 30000, 16

local control = {}

--- Runs the loop until the connection is made or refused.
---@param path string
---@return table? pipe
---@return string? problem
local function connect(path)
  local pipe, done, problem = uv.new_pipe(), false, nil
  pipe:connect(path, function(failure)
    done, problem = true, failure
  end)
  repeat
    uv.run "once"
  until done
  if not problem then return pipe end
  pipe:close()
  return nil, problem
end

---@param line string
---@param operator mw.Operator
---@param done mw.OnAnswer
local function answer(line, operator, done)
  local ok, request = pcall(json.decode, line)
  local words = ok and type(request) == "table" and request.words ---@type any
  local is_valid = type(words) == "table" and type(request.who) == "string"
  for _, word in ipairs(is_valid and words or {}) do
    is_valid = is_valid and type(word) == "string"
  end
  if is_valid then return operator:run(table.move(words, 1, #words, 1, {}), text.cut(request.who, 100), done) end
  local problem = ("a request is a JSON object with words and who, of at most %d KiB"):format(MAX_REQUEST_BYTES // 1024)
  done(refusal(problem))
end

--- Sends a command, and runs the loop until the answer comes, the server hangs up, or the time is over.
---@param pipe table
---@param words string[]?
---@param has_no_timeout boolean?
---@return mw.Answer?
---@return boolean has_hung_up
local function exchange(pipe, words, has_no_timeout)
  local timer, has_ended, has_hung_up, result = uv.new_timer(), false, false, nil
  if not has_no_timeout then timer:start(ANSWER_TIMEOUT_MS, 0, function() has_ended = true end) end
  local feed = input.lines(math.maxinteger, function(line) result = json.decode(line) end)
  pipe:read_start(function(_, data)
    feed(data)
    has_ended, has_hung_up = result ~= nil or not data, not data
  end)
  local user = os.getenv "SUDO_USER" or (uv.os_get_passwd() or {}).username or "user " .. uv.getuid()
  pipe:write(json.encode { words = words, who = user .. " (ctl)" } .. "\n")
  repeat
    uv.run "once"
  until has_ended
  pipe:close()
  timer:close()
  return result, has_hung_up
end

--- Whether a server is running behind this socket. A killed server keeps its socket until its last write has returned
--- from the disk, so this sends an empty command: a running server refuses that, and a killed one hangs up.
---@param path string
---@return boolean
local function is_in_use(path)
  local pipe = connect(path)
  if not pipe then return false end
  local result, has_hung_up = exchange(pipe, nil)
  return result ~= nil or not has_hung_up or is_in_use(path)
end

---@param pipe table
---@param operator mw.Operator
local function serve_connection(pipe, operator)
  local function reply(result)
    if not pipe:is_closing() then pipe:write(json.encode(result) .. "\n") end
  end
  local feed = input.lines(MAX_REQUEST_BYTES, function(line) answer(line, operator, reply) end)
  pipe:read_start(loop.guard(function(_, data)
    if not data then return pipe:close() end
    feed(data)
  end))
end

---@class mw.ControlListener
---@field socket table
---@field waiting integer how many connections have not been accepted
---@field operator mw.Operator? once the server has started

---@param listener mw.ControlListener
local function accept_waiting(listener)
  while listener.operator and listener.waiting > 0 do
    local pipe = uv.new_pipe()
    listener.waiting = listener.waiting - 1
    listener.socket:accept(pipe)
    serve_connection(pipe, listener.operator)
  end
end

--- Binds the data folder's socket, and raises if another server has it. The umask keeps other users out.
---@param folder string
---@return mw.ControlListener
function control.claim(folder)
  local path, is_file = system.control_socket(folder)
  if not path then return text.fail("cannot open the data folder %s", folder) end
  if is_in_use(path) then text.fail("another server is using %s; give this one its own --data", folder) end
  if is_file then uv.fs_unlink(path) end -- left by a server that was killed
  local listener = { socket = uv.new_pipe(), waiting = 0 }
  local ok, problem = listener.socket:bind(path)
  if not ok then text.fail("cannot make the control socket in %s: %s", folder, problem) end
  local function on_connection()
    listener.waiting = listener.waiting + 1
    accept_waiting(listener)
  end
  -- Listening now lets a second server see that the folder is taken.
  listener.socket:listen(BACKLOG, loop.guard(on_connection))
  return listener
end

--- Starts answering commands, including those that have been waiting since `control.claim`.
---@param listener mw.ControlListener
---@param operator mw.Operator
function control.serve(listener, operator)
  listener.operator = operator
  accept_waiting(listener)
end

--- Gives the server of this data folder a command, and waits for its answer.
---@param folder string
---@param words string[]
---@param has_no_timeout boolean? for a command that the server limits in time itself
---@return mw.Answer
function control.ask(folder, words, has_no_timeout)
  local path, fd, problem = system.control_socket(folder)
  local pipe
  if path then
    pipe, problem = connect(path)
    if fd then uv.fs_close(fd) end
  end
  local message = pipe and "the server did not answer"
    or (problem == "EACCES" or problem == "EPERM") and ("only the user who runs the server can use %s"):format(folder)
    or ("no server is running with the data folder %s; try --data, or /ctl in an --offline host"):format(folder)
  return pipe and exchange(pipe, words, has_no_timeout) or refusal(message)
end

return control
