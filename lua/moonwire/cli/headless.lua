--- The client without a screen: lines in on standard input, lines out on standard output.
local log = require "moonwire.cli.log"
local loop = require "moonwire.cli.loop"
local text = require "moonwire.text"
local uv = require "luv"

local MAX_LINE_BYTES, MAX_FILE_BYTES, LARGE_DOWNLOAD_BYTES = 4096, 1024 * 1024, 256 * 1024

---@param on_line fun(line: string)
local function read_input(on_line)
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

---@param session mw.Play
---@return mw.Front
return function(session)
  local quarters = {} ---@type table<string, integer> of each download, as last logged
  read_input(session.type_line)
  return {
    close = function() end,
    notice = function(notice)
      if notice.type == "log" or (notice.type == "print" and notice.side == "server") then
        log.write(notice)
      elseif notice.type == "print" or notice.type == "chat" or notice.type == "toast" then
        io.stdout:write(text.clean_lines(notice.text), "\n"):flush()
      elseif notice.type == "ready" then
        log.write { type = "log", level = "info", side = "client", text = "joined " .. session.title }
      elseif notice.type == "progress" then
        local quarter = notice.received * 4 // notice.size
        if quarter ~= quarters[notice.mod] and (quarter == 4 or notice.size > LARGE_DOWNLOAD_BYTES) then
          local message = ("downloaded %d of %d bytes"):format(notice.received, notice.size)
          log.write { type = "log", level = "info", side = "client", mod = notice.mod, text = message }
        end
        quarters[notice.mod] = quarter
      end
    end,
  }
end
