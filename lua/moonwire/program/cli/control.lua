--- The control socket. `ctl` sends a line of JSON, {"words": [...], "who": "..."}, and gets one back. Only the server's
--- own user can connect, so `who` is believed.
local json = require "moonwire.program.base.json"
local loop = require "moonwire.program.base.loop"
local text = require "moonwire.shared.text"
local uv = require "luv"

local MAX_REQUEST_BYTES, ANSWER_TIMEOUT_MS = 64 * 1024, 30000

local control = {}

--- A socket's path is limited to 107 bytes, so it is reached through the folder's descriptor.
---@param folder string
---@return string? path
---@return integer? descriptor
---@return string? error_code
local function socket_path(folder)
  local fd, _, code = uv.fs_open(folder, "r", 0)
  return fd and ("/proc/self/fd/%d/control.sock"):format(fd), fd, code
end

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
---@param operate mw.Operate
---@param done fun(answer: mw.Answer)
local function answer(line, operate, done)
  local ok, request = pcall(json.decode, line)
  local words = ok and type(request) == "table" and request.words ---@type any
  local sound = type(words) == "table" and type(request.who) == "string"
  for _, word in ipairs(sound and words or {}) do
    sound = sound and type(word) == "string"
  end
  if sound then return operate(table.move(words, 1, #words, 1, {}), text.cut(request.who, 100), done) end
  local problem = ("a request is a JSON object with words and who, of at most %d KiB"):format(MAX_REQUEST_BYTES // 1024)
  done { ok = false, text = problem, data = { error = problem } }
end

--- Takes the folder for this server, and returns the function that starts answering. The umask guards the socket.
---@param folder string
---@return fun(operate: mw.Operate)
function control.claim(folder)
  local path = socket_path(folder) or text.fail("cannot open the data folder %s", folder)
  local other = connect(path)
  if other then text.fail("another server is using %s; give this one its own --data", folder) end
  uv.fs_unlink(path) -- left by a server that was killed
  local listener = uv.new_pipe()
  local ok, problem = listener:bind(path)
  if not ok then text.fail("cannot make the control socket in %s: %s", folder, problem) end

  local operate ---@type mw.Operate
  listener:listen(
    16,
    loop.guard(function()
      local pipe = uv.new_pipe()
      listener:accept(pipe)
      local feed = loop.lines(MAX_REQUEST_BYTES, function(line)
        answer(line, operate, function(result)
          if not pipe:is_closing() then pipe:write(json.encode(result) .. "\n") end
        end)
      end)
      pipe:read_start(loop.guard(function(_, data)
        if data then
          feed(data)
        else
          pipe:close()
        end
      end))
    end)
  )
  return function(given) operate = given end
end

--- Gives the server of this data folder a command, and waits for its answer.
---@param folder string
---@param words string[]
---@return mw.Answer
function control.ask(folder, words)
  local path, fd, problem = socket_path(folder)
  local pipe, result
  if path then
    pipe, problem = connect(path)
    uv.fs_close(fd)
  end
  if pipe then
    local timer, ended = uv.new_timer(), false
    -- Specs and a fleet's deploys have time limits of their own.
    local patient = (" %s "):format(table.concat(words, " ")):find " %-%-test " or words[1] == "fleet"
    if not patient then timer:start(ANSWER_TIMEOUT_MS, 0, function() ended = true end) end
    local feed = loop.lines(math.maxinteger, function(line) result = json.decode(line) end)
    pipe:read_start(function(_, data)
      feed(data)
      ended = result ~= nil or not data
    end)
    local user = os.getenv "SUDO_USER" or (uv.os_get_passwd() or {}).username or "user " .. uv.getuid()
    pipe:write(json.encode { words = words, who = user .. " (ctl)" } .. "\n")
    repeat
      uv.run "once"
    until ended
    pipe:close()
    timer:close()
  end
  local message = pipe and "the server did not answer"
    or problem == "EACCES" and ("only the user who runs the server can use %s"):format(folder)
    or ("no server is running with the data folder %s; try --data, or /ctl in an --offline host"):format(folder)
  return result or { ok = false, text = message, data = { error = message } }
end

return control
