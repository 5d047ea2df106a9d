--- The control socket: `ctl` sends one line of JSON, a list of words, and the server answers with one.
local core = require "moonwire.core"
local json = require "dkjson"
local loop = require "moonwire.cli.loop"
local text = require "moonwire.text"
local uv = require "luv"

local MAX_REQUEST_BYTES, ANSWER_TIMEOUT_MS = 64 * 1024, 30000

--- Tables that are objects in JSON even when they are empty.
local OBJECTS = { refusals = true, settings = true, mod_status = true }

local control = {}

--- A socket's path is limited to 107 bytes, so it is reached through the folder's descriptor.
---@param folder string
---@return string? path
local function socket_path(folder)
  local fd = uv.fs_open(folder, "r", 0)
  return fd and ("/proc/self/fd/%d/control.sock"):format(fd)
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

--- What JSON can hold of a value: text that is UTF-8, and the ids of entities and players.
---@param value any
---@param key any
---@return any
local function for_json(value, key)
  if type(value) == "string" then return utf8.len(value) and value or text.clean(value) end
  if type(value) == "userdata" then return (select(2, core.identify(value))) end
  if type(value) ~= "table" then return value end
  local copy, order = {}, {}
  for name, part in pairs(value) do
    local plain = type(name) == "number" and name or tostring(for_json(name))
    copy[plain] = for_json(part, name)
    if type(plain) == "string" then order[#order + 1] = plain end
  end
  table.sort(order)
  return setmetatable(copy, { __jsonorder = order, __jsontype = OBJECTS[key] and "object" or nil })
end

---@param line string
---@param run fun(words: string[]): table
---@return table answer
local function answer(line, run)
  local ok, words = pcall(json.decode, line)
  local sound = ok and type(words) == "table"
  for _, word in ipairs(sound and words or {}) do
    sound = sound and type(word) == "string"
  end
  if sound then return run(table.move(words, 1, #words, 1, {})) end
  local problem = ("a request is a JSON list of strings, of at most %d KiB"):format(MAX_REQUEST_BYTES // 1024)
  return { ok = false, text = problem, data = { error = problem } }
end

--- Takes the folder for this server, and returns the function that starts answering.
---@param folder string
---@return fun(node: mw.CoreNode)
function control.claim(folder)
  local path = socket_path(folder) or text.fail("cannot open the data folder %s", folder)
  local other = connect(path)
  if other then text.fail("another server is using %s; give this one its own --data", folder) end
  uv.fs_unlink(path) -- left by a server that was killed
  local listener = uv.new_pipe()
  local ok, problem = listener:bind(path)
  if not ok then text.fail("cannot make the control socket in %s: %s", folder, problem) end
  uv.fs_chmod(path, tonumber("600", 8))

  local server ---@type mw.CoreNode
  listener:listen(
    16,
    loop.guard(function()
      local pipe = uv.new_pipe()
      listener:accept(pipe)
      local feed = loop.lines(MAX_REQUEST_BYTES, function(line)
        local result = answer(line, function(words) return server:call("ctl", words) end)
        pipe:write(json.encode(for_json(result)) .. "\n")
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
  return function(node) server = node end
end

--- `moonwire ctl`.
---@param options {data: string, json: boolean?, words: string[]}
---@return integer exit_code
function control.command(options)
  local path = socket_path(options.data)
  local pipe, problem
  if path then
    pipe, problem = connect(path)
  end
  local result
  if pipe then
    local timer = uv.new_timer()
    timer:start(ANSWER_TIMEOUT_MS, 0, uv.stop)
    local feed = loop.lines(math.maxinteger, function(line) result = json.decode(line) end)
    pipe:read_start(function(_, data)
      feed(data)
      if result or not data then uv.stop() end
    end)
    local words = options.words -- the server has another working folder
    if words[1] == "backup" and words[2] and not words[2]:find "^/" then words[2] = uv.cwd() .. "/" .. words[2] end
    pipe:write(json.encode(words) .. "\n")
    uv.run()
  end
  if not result then
    local message = pipe and "the server did not answer"
      or problem == "EACCES" and ("only the user who runs the server can use %s"):format(options.data)
      or ("no server is running with the data folder %s; try --data, or /ctl in an --offline host"):format(options.data)
    result = { ok = false, text = message, data = { error = message } }
  end

  if options.json then
    result.data.ok = result.ok
    print(json.encode(for_json(result.data)))
  elseif result.ok then
    print((result.text:gsub("[^\n]+", text.clean)))
  else
    io.stderr:write("moonwire: ", text.clean_lines(result.text), "\n")
  end
  return result.ok and 0 or 1
end

return control
