--- Splits a stream, such as standard input or the control socket, into lines.
local loop = require "moonwire.program.base.loop"
local text = require "moonwire.text"
local uv = require "luv"

local MAX_LINE_BYTES, MAX_FILE_BYTES = 4096, 1024 * 1024

local input = {}

--- Calls `on_line` for each line of a stream's data. A line over the limit is cut there.
---@param most_bytes integer
---@param on_line fun(line: string)
---@return fun(data: string?) feed nil marks the end
function input.lines(most_bytes, on_line)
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
function input.read_stdin(on_line)
  local feed = input.lines(MAX_LINE_BYTES, function(line) on_line(text.without_bom(line)) end)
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

--- Iterates over the lines that are typed at a terminal, for Windows, which has no readline. Its console does the
--- editing. C's own functions would read it in a legacy code page.
---@param prompt string
---@return fun(): string?
function input.prompted_lines(prompt)
  local terminal, lines, has_ended = uv.new_tty(0, true), {}, false
  local feed = input.lines(MAX_LINE_BYTES, function(line) table.insert(lines, line) end)
  return function()
    io.stdout:write(prompt):flush()
    terminal:read_start(function(_, data)
      feed(data)
      has_ended = not data
      if lines[1] then terminal:read_stop() end
    end)
    while not lines[1] and not has_ended do
      uv.run "once"
    end
    return table.remove(lines, 1)
  end
end

return input
