--- Real `moonwire` processes on loopback, in a scratch folder.
local inline = require "spec.support.inline"
local json = require "dkjson"
local uv = require "luv"

local process = { build = os.getenv "MOONWIRE_BUILD" or "build", patience_ms = 60000 }
process.binary = uv.fs_realpath(process.build .. "/moonwire")

-- The programs that a spec starts speak English, whatever the language of the machine.
uv.os_setenv("LC_ALL", "C.UTF-8")

--- The script budget that a new scene gives its nodes. It is so wide that no spec depends on the machine's speed.
---@type integer?
process.budget_ms = 10000

local TAKES_BUDGET = { serve = true, host = true, join = true, bots = true }

--- Runs the loop until `is_done` returns something, and returns that.
function process.wait_for(what, is_done)
  local timer = uv.new_timer()
  timer:start(10, 10, function() end)
  uv.update_time()
  local deadline, result = uv.now() + process.patience_ms, is_done()
  while not result and uv.now() < deadline do
    uv.run "once"
    result = is_done()
  end
  timer:close()
  uv.run "nowait"
  return result or error("gave up waiting for " .. (type(what) == "function" and what() or what), 2)
end

local Process = {}
Process.__index = Process

--- Waits for a pattern on standard output or error, and returns its capture.
function Process:expect(pattern)
  local function wanted() return ("%q in:\n%s%s"):format(pattern, self.out:sub(-2000), self.err:sub(-2000)) end
  return process.wait_for(wanted, function()
    local found = self.out:match(pattern) or self.err:match(pattern)
    return found or self.open == 0 and error("it ended without " .. wanted(), 0)
  end)
end

--- Collects "out" or "err".
function Process:listen(name)
  self.pipes[name]:read_start(function(_, data)
    self[name] = self[name] .. (data or "")
    if data then return end
    self.open = self.open - 1
    self.pipes[name]:close()
  end)
end

function Process:type(line) self.stdin:write(line .. "\n") end

function Process:wait()
  process.wait_for("the process to end", function() return self.code and self.open == 0 end)
  assert(not self.err:find "Sanitizer" and not self.err:find "runtime error:", self.err)
  return self.code
end

function Process:stop(signal)
  if not self.code then self.handle:kill(signal or "sigterm") end
  return self:wait()
end

function Process:memory_kib()
  local status = inline.read(("/proc/%d/status"):format(self.pid))
  return tonumber(status:match "VmRSS:%s*(%d+)")
end

local Scene = {}
Scene.__index = Scene

--- A spec of the default budget, or of one in a config file, sets the scene's `budget_ms` to nil.
function process.scene()
  return setmetatable({ folder = inline.folder(), started = {}, handles = {}, budget_ms = process.budget_ms }, Scene)
end

--- Adds the scene's budget to the arguments for `moonwire`. A `--budget` among them comes later, and so wins.
function Scene:arguments(command, ...)
  if not (self.budget_ms and TAKES_BUDGET[command]) then return command, ... end
  return command, "--budget=" .. self.budget_ms, ...
end

function Scene:spawn(program, args)
  local pipes = { out = uv.new_pipe(), err = uv.new_pipe() }
  local child = setmetatable({ out = "", err = "", open = 2, stdin = uv.new_pipe(), pipes = pipes }, Process)
  local options = { args = args, cwd = self.folder, stdio = { child.stdin, pipes.out, pipes.err } }
  child.handle, child.pid = assert(uv.spawn(program, options, function(code, signal)
    child.code = signal == 0 and code or 128 + signal
    child.handle:close()
    if not child.stdin:is_closing() then child.stdin:close() end
  end))
  child:listen "out"
  child:listen "err"
  table.insert(self.started, child)
  return child
end

function Scene:start(...) return self:spawn(process.binary, { self:arguments(...) }) end

--- Runs `moonwire` to its end.
function Scene:run(...)
  local child = self:start(...)
  child:wait()
  return child
end

function Scene:serve(...)
  local server = self:start("serve", "--listen", "127.0.0.1:0", ...)
  self.address = server:expect "listening on (%S+)"
  return server
end

function Scene:join(name, ...)
  return self:start("join", self.address, "--headless", "--name", name, "--home", name, ...)
end

--- A `ctl --json` that must succeed.
function Scene:ctl(...)
  local child = self:run("ctl", "--json", ...)
  assert(child.code == 0, child.out .. child.err)
  return (json.decode(child.out))
end

--- Asks the server for its status over its control socket. That starts no process, so it is cheap enough to poll.
function Scene:status()
  local pipe, reply, problem = uv.new_pipe(), "", nil
  pipe:connect(self.folder .. "/data/control.sock", function(failure)
    problem = failure
    if failure then return end
    pipe:write '{"words":["status"],"who":"a spec"}\n'
    pipe:read_start(function(_, data)
      reply, problem = reply .. (data or ""), not data and "the server closed its control socket"
    end)
  end)
  process.wait_for("the status", function() return problem or reply:find "\n" end)
  pipe:close()
  uv.run "nowait"
  return assert(json.decode(reply), problem).data
end

function Scene:write_mod(name, parts)
  local files = inline.files(parts)
  if not uv.fs_stat(("%s/mods/%s/mod.lua"):format(self.folder, name)) then
    files["mod.lua"] = files["mod.lua"] or 'return { version = "1.0.0" }'
  end
  inline.write(self.folder .. "/mods/" .. name, files)
end

function Scene:copy_shipped_mods() assert(self:spawn("cp", { "-r", uv.cwd() .. "/mods", "." }):wait() == 0) end

--- Replaces the first occurrence of a text in a file.
function Scene:edit(path, old, new)
  local contents = inline.read(self.folder .. "/" .. path)
  local from, to = assert(contents:find(old, 1, true))
  inline.write(self.folder, { [path] = contents:sub(1, from - 1) .. new .. contents:sub(to + 1) })
end

function Scene:close()
  for _, handle in ipairs(self.handles) do
    handle:close()
  end
  for _, child in ipairs(self.started) do
    if not child.code then child.handle:kill "sigterm" end
  end
  for _, child in ipairs(self.started) do
    child:wait()
  end
  inline.remove(self.folder)
end

return process
