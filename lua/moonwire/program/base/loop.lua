--- The program's event loop: it updates nodes when they ask to be, and passes on what they have to say.
local text = require "moonwire.shared.text"
local uv = require "luv"

local GOODBYE_MS, MAX_LINE_BYTES, MAX_FILE_BYTES = 600, 4096, 1024 * 1024

local IDLE_NS = 200000000

local loop = {}

---@alias mw.Driven {node: mw.CoreNode, on_notice: fun(notice: mw.Notice)}

local driven = {} ---@type mw.Driven[]
local closers = {} ---@type fun()[]
local exit_code, failure, stop_by ---@type integer?, string?, integer?
local has_signals = false

--- Wraps a callback so that an error ends the program cleanly, with the terminal restored.
---@param fn function
---@return function
function loop.guard(fn)
  local function finish(ok, ...)
    if ok then return ... end
    failure = failure or ...
    uv.stop()
  end
  return function(...) return finish(xpcall(fn, debug.traceback, ...)) end
end

--- From here on, a signal means a clean stop.
function loop.stop_at_signals()
  for _, name in ipairs(has_signals and {} or { "sigint", "sigterm" }) do
    uv.new_signal():start(name, loop.guard(function() loop.stop(0, "it is being shut down or restarted.") end))
  end
  has_signals = true
end

---@param node mw.CoreNode
---@param on_notice fun(notice: mw.Notice)
function loop.add(node, on_notice)
  loop.stop_at_signals() -- before the node is announced
  driven[#driven + 1] = { node = node, on_notice = on_notice }
end

--- Closes a node that is not the only one. Not for a notice's callback, which runs while they are being walked.
---@param node mw.CoreNode
function loop.remove(node)
  for index, item in ipairs(driven) do
    if item.node == node then table.remove(driven, index) end
  end
  node:close()
end

---@param item mw.Driven
local function deliver_notices(item)
  for _, notice in ipairs(item.node:call "notices" or {}) do
    item.on_notice(notice)
  end
end

--- Without waiting for the next update, so that the log keeps its order.
function loop.deliver_notices()
  for _, item in ipairs(driven) do
    deliver_notices(item)
  end
end

--- Says goodbye to every peer, and ends the loop once they have heard it or after a short wait.
---@param code integer
---@param why string? what a server tells its players
function loop.stop(code, why)
  if exit_code then return end
  exit_code, stop_by = code, uv.now() + GOODBYE_MS
  for _, item in ipairs(driven) do
    item.node:call("stop", why)
  end
end

---@return boolean
function loop.is_stopping() return exit_code ~= nil end

--- After `run`: closes every node, so that it can be run again.
function loop.reset()
  while driven[1] do
    loop.remove(driven[1].node)
  end
  exit_code = nil
end

--- Like `stop`, but `run` then raises this.
---@param problem string
function loop.fail(problem)
  failure = failure or problem
  loop.stop(1)
end

---@return integer wait_ms
local function update()
  local due_ns, busy, was_stopping = math.floor(uv.hrtime()) + IDLE_NS, false, exit_code
  for _, item in ipairs(driven) do
    local now_ns = math.floor(uv.hrtime())
    local wait_ns, has_notices = item.node:update(now_ns)
    due_ns = math.min(due_ns, now_ns + wait_ns)
    if has_notices then deliver_notices(item) end
    busy = busy or (was_stopping ~= nil and item.node:call("traffic").busy)
  end
  if was_stopping and (not busy or uv.now() >= stop_by) then uv.stop() end
  -- 0 would keep libuv from polling anything else
  return math.max(1, (due_ns - math.floor(uv.hrtime()) + 999999) // 1000000)
end

--- Runs until `stop`, SIGINT or SIGTERM.
---@return integer exit_code
function loop.run()
  local timer, step = uv.new_timer(), nil
  step = loop.guard(function()
    local wait_ms = update()
    uv.update_time()
    timer:start(wait_ms, 0, step)
  end)
  timer:start(0, 0, step)
  uv.run()
  timer:close()
  if failure then error(failure, 0) end
  return exit_code or 0
end

--- Runs the callbacks, with no node yet, until `is_done` or a signal. A timer must be running.
---@param is_done fun(): any
function loop.run_until(is_done)
  loop.stop_at_signals()
  while not is_done() and not exit_code and not failure do
    uv.run "once"
  end
  if failure then error(failure, 0) end
end

---@param fn fun()
function loop.at_close(fn) closers[#closers + 1] = fn end

--- Closes every handle, which libuv needs before the VM goes.
function loop.close()
  for _, fn in ipairs(closers) do
    fn()
  end
  uv.walk(function(handle)
    if not handle:is_closing() then handle:close() end
  end)
  uv.run()
end

--- Calls `on_line` for each line of a stream's data. A line over the limit is cut there.
---@param most_bytes integer
---@param on_line fun(line: string)
---@return fun(data: string?) feed nil marks the end
function loop.lines(most_bytes, on_line)
  local partial = ""
  return function(data)
    for piece, ended in (data or partial ~= "" and "\n" or ""):gmatch "([^\n]*)(\n?)" do
      partial = (partial .. piece):sub(1, most_bytes)
      if ended ~= "" then
        local line = partial:gsub("\r$", "")
        partial = ""
        on_line(line)
      end
    end
  end
end

--- Calls `on_line` for each line of standard input.
---@param on_line fun(line: string)
function loop.read_input(on_line)
  local feed = loop.lines(MAX_LINE_BYTES, function(line) on_line(text.without_bom(line)) end)
  local kind = uv.guess_handle(0)
  if kind ~= "tty" and kind ~= "pipe" then -- libuv cannot poll a file
    feed(io.stdin:read(MAX_FILE_BYTES))
    return feed(nil)
  end
  local stream = kind == "tty" and uv.new_tty(0, true) or uv.new_pipe()
  if kind == "pipe" then stream:open(0) end
  stream:read_start(loop.guard(function(_, data)
    feed(data)
    if not data then stream:close() end
  end))
end

return loop
