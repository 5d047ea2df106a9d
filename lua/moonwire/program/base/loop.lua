--- The process's one event loop, on libuv's default loop. It updates each node when that is due or rings, and passes on
--- the node's notices: its log lines, chat and changes of state.
local core = require "moonwire.core"
local phrase = require "moonwire.shared.phrase"
local system = require "moonwire.program.base.system"
local uv = require "luv"

--- How long stopping waits for peers to acknowledge, and the longest sleep between two updates.
local STOP_WAIT_MS, MAX_SLEEP_NS = 600, 200000000

local loop = {}

--- The exit status of a server that finds, at its start, that its game has moved. A supervisor should not restart it.
loop.EXIT_SUPERSEDED = 3

--- In place of an exit status, this has the program start again with the same command line.
loop.RESTART = -1

---@alias mw.LoopEntry {node: mw.CoreNode, on_notice: fun(notice: mw.Notice)}

local nodes = {} ---@type mw.LoopEntry[]
local closers, resetters = {}, {} ---@type fun()[], fun()[]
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

--- Makes Ctrl+C and its like stop the program cleanly.
function loop.stop_at_signals()
  for _, name in ipairs(has_signals and {} or system.STOP_SIGNALS) do
    uv.new_signal():start(name, loop.guard(function() loop.stop(0, phrase.built_in "shutting_down") end))
  end
  has_signals = true
end

--- Starts updating a node.
---@param node mw.CoreNode
---@param on_notice fun(notice: mw.Notice)
function loop.add(node, on_notice)
  loop.stop_at_signals() -- now, since a signal may follow as soon as the log says that the node is up
  nodes[#nodes + 1] = { node = node, on_notice = on_notice }
end

--- Stops updating a node, and closes it. Do not call this from a notice's callback, which runs while the list of nodes
--- is being walked.
---@param node mw.CoreNode
function loop.remove(node)
  for index, item in ipairs(nodes) do
    if item.node == node then table.remove(nodes, index) end
  end
  node:close()
end

---@param item mw.LoopEntry
local function deliver_notices(item)
  for _, notice in ipairs(item.node:call "notices" or {}) do
    item.on_notice(notice)
  end
end

--- Delivers the nodes' notices now and not at the next update, so that they come before the caller's own log line.
function loop.deliver_notices()
  for _, item in ipairs(nodes) do
    deliver_notices(item)
  end
end

--- Says goodbye to every peer, and ends the loop once they have heard it or after a short wait.
---@param code integer
---@param why mw.Text? what a server tells its players
function loop.stop(code, why)
  if exit_code then return end
  exit_code, stop_by = code, uv.now() + STOP_WAIT_MS
  for _, item in ipairs(nodes) do
    item.node:call("stop", why)
  end
end

---@return boolean
function loop.is_stopping() return exit_code ~= nil end

--- Closes every node after `run` has returned, so that the loop can run again.
function loop.reset()
  while nodes[1] do
    loop.remove(nodes[1].node)
  end
  while resetters[1] do
    table.remove(resetters)()
  end
  exit_code = nil
end

--- Registers a function for the next `loop.reset` to call.
---@param fn fun()
function loop.at_reset(fn) resetters[#resetters + 1] = fn end

--- Like `stop`, but `run` then raises this.
---@param problem string
function loop.fail(problem)
  failure = failure or problem
  loop.stop(1)
end

--- Updates every node, and ends the loop once a stop is complete.
---@param after_update fun()?
---@return integer wait_ms until the next update
local function update(after_update)
  local due_ns, busy, was_stopping = math.floor(uv.hrtime()) + MAX_SLEEP_NS, false, exit_code
  for _, item in ipairs(nodes) do
    local now_ns = math.floor(uv.hrtime())
    local wait_ns, has_notices = item.node:update(now_ns)
    due_ns = math.min(due_ns, now_ns + wait_ns)
    if has_notices then deliver_notices(item) end
    if was_stopping and item.node:call "is_handing_over" then
      busy, stop_by = true, uv.now() + STOP_WAIT_MS
    end
    busy = busy or (was_stopping ~= nil and item.node:call("traffic").busy)
  end
  if after_update then after_update() end
  if was_stopping and (not busy or uv.now() >= stop_by) then uv.stop() end
  -- A timer of 0 ms would keep libuv from polling anything else.
  return math.max(1, (due_ns - math.floor(uv.hrtime()) + 999999) // 1000000)
end

--- Runs until `stop`, SIGINT or SIGTERM.
---@param after_update fun()? is called each time that the nodes have been updated
---@return integer exit_code
function loop.run(after_update)
  local timer, step = uv.new_timer(), nil
  step = loop.guard(function()
    local wait_ms = update(after_update)
    uv.update_time()
    timer:start(wait_ms, 0, step)
  end)
  timer:start(0, 0, step)
  local descriptor = core.doorbell()
  local doorbell = descriptor and assert(uv.new_poll(descriptor))
  if doorbell then doorbell:start("r", function()
    core.answer_doorbell()
    step()
  end) end
  uv.run()
  timer:close()
  if doorbell then doorbell:close() end
  if failure then error(failure, 0) end
  return exit_code or 0
end

--- Runs libuv's callbacks without updating any node, until `is_done` or a signal. The caller must have a timer running,
--- or `is_done` may never be checked again.
---@param is_done fun(): any
function loop.run_until(is_done)
  loop.stop_at_signals()
  while not is_done() and not exit_code and not failure do
    uv.run "once"
  end
  if failure then error(failure, 0) end
end

--- Calls a function once, after a while.
---@param delay_ms integer
---@param fn fun()
function loop.after(delay_ms, fn)
  local timer = uv.new_timer()
  local function fire()
    timer:close()
    fn()
  end
  timer:start(delay_ms, 0, loop.guard(fire))
end

--- Registers a function for `loop.close` to call.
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

return loop
