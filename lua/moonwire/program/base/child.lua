--- Runs this program again in a child process, at a low priority, for work that would hold up a server.
local json = require "moonwire.program.base.json"
local loop = require "moonwire.program.base.loop"
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"
local uv = require "luv"

local NICENESS, MAX_RESULT_BYTES = 10, 16 * 1024 * 1024

local child = {}

local running = {} ---@type table<table, true> processes

loop.at_close(function()
  for process in pairs(running) do
    process:kill "sigkill"
  end
end)

---@class mw.ChildOptions
---@field args string[]
---@field timeout_s integer
---@field kept_bytes integer of the end of its output
---@field input (fun(): string?)? gives the next part of its input, and nil after the last; it may raise

--- Writes one part after another, with a pause after each in which the loop does its other work.
---@param pipe table
---@param input fun(): string?
---@param on_failure fun(problem: string)
local function feed(pipe, input, on_failure)
  if pipe:is_closing() then return end
  local ok, part = pcall(input)
  if not ok then on_failure(tostring(part)) end
  if not ok or not part then return pipe:close() end
  pipe:write(part, function(problem)
    if not problem and not pipe:is_closing() then loop.after(1, function() feed(pipe, input, on_failure) end) end
  end)
end

--- Calls `done` once the child has ended, with what it wrote to its standard output and error.
---@param options mw.ChildOptions
---@param done fun(has_succeeded: boolean, output: string, problem: string?) the problem is why it was cut short
function child.run(options, done)
  local ends, reader, writer, timer = uv.pipe(), uv.new_pipe(), uv.new_pipe(), uv.new_timer()
  local output, has_succeeded, open = "", false, 2
  local problem, process, pid
  local function on_end() -- called twice: when the process exits, and when its output closes
    open = open - 1
    if open > 0 then return end
    for _, handle in ipairs { reader, writer, timer } do
      if not handle:is_closing() then handle:close() end
    end
    done(has_succeeded and not problem, output, problem)
  end
  local function on_exit(code, signal)
    running[assert(process)], has_succeeded = nil, code == 0 and signal == 0
    process:close()
    on_end()
  end
  local function cut_short(why)
    problem = problem or why
    if running[process] then assert(process):kill "sigkill" end
  end
  local stdio = { options.input and writer, ends.write, ends.write }
  process, pid = uv.spawn(system.running_program(), { args = options.args, stdio = stdio }, loop.guard(on_exit))
  uv.fs_close(ends.write)
  reader:open(ends.read)
  if not process then
    problem, open = "cannot start a process: " .. pid, 1
    return on_end()
  end
  running[process] = true
  uv.os_setpriority(pid, NICENESS)
  timer:start(
    options.timeout_s * 1000,
    0,
    function() cut_short(("it took longer than %d s"):format(options.timeout_s)) end
  )
  reader:read_start(loop.guard(function(_, data)
    output = (output .. (data or "")):sub(-options.kept_bytes)
    if not data then on_end() end
  end))
  if options.input then feed(writer, options.input, cut_short) end
end

--- Runs one of the jobs of cli/job.lua.
---@param name string
---@param header table for the job, as JSON
---@param next_part fun(): integer?, string? gives a number and bytes, or nothing after the last; it may raise
---@param timeout_s integer
---@param done fun(result: table?, problem: string?)
function child.job(name, header, next_part, timeout_s, done)
  local first, is_over = json.encode { name = name, header = header }, false ---@type string?, boolean
  local function input()
    if is_over then return nil end
    local number, bytes = 0, first ---@type integer?, string?
    if not first then
      number, bytes = next_part()
    end
    first, is_over = nil, not bytes
    return ("<i4s4"):pack(number or 0, bytes or "") -- an empty part ends them
  end
  local options = { args = { "--job" }, input = input, timeout_s = timeout_s, kept_bytes = MAX_RESULT_BYTES }
  child.run(options, function(has_succeeded, output, problem)
    local answer = has_succeeded and json.decode(output)
    if answer then return done(answer.result, answer.problem) end
    done(
      nil,
      problem
        or ("its process failed: %s"):format(output ~= "" and text.cut(text.trim(output), 2000) or "it was killed")
    )
  end)
end

return child
