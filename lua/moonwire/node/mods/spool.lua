--- Holds large files for a node that has no folder for them, in one temporary file that has no name, and so vanishes
--- with the process. The file is divided into pages, which are used again when their owner is removed.
--- If the system gives no temporary file, the pages are strings in memory.
local text = require "moonwire.text"

local PAGE_BYTES = 64 * 1024

---@class mw.Spool
---@field file file*|false|nil opened at the first write; false if that failed
---@field memory table<integer, string> by page, if there is no file
---@field count integer of the pages so far
---@field free integer[]
local Spool = {}
Spool.__index = Spool

---@return mw.Spool
function Spool.new() return setmetatable({ memory = {}, count = 0, free = {} }, Spool) end

---@param self mw.Spool
---@param page integer
---@param offset integer within the page
---@param data string
local function write_page(self, page, offset, data)
  if self.file == nil then self.file = io.tmpfile() or false end
  if not self.file then
    self.memory[page] = (offset > 0 and self.memory[page] or "") .. data
    return
  end
  self.file:seek("set", page * PAGE_BYTES + offset)
  local ok, problem = self.file:write(data)
  if ok then
    ok, problem = self.file:flush()
  end
  if not ok then text.fail("cannot write to a temporary file: %s", problem) end
end

--- Adds data to the end of a file.
---@param pages integer[] the file's, in order; it gains those that are needed
---@param size integer of the file so far
---@param data string
function Spool:append(pages, size, data)
  local done = 0
  while done < #data do
    local number, offset = (size + done) // PAGE_BYTES + 1, (size + done) % PAGE_BYTES
    if not pages[number] then
      pages[number] = table.remove(self.free) or self.count
      self.count = math.max(self.count, pages[number] + 1)
    end
    local part = data:sub(done + 1, done + PAGE_BYTES - offset)
    write_page(self, pages[number], offset, part)
    done = done + #part
  end
end

--- Reads part of a file. The result is short if the disk fails.
---@param pages integer[]
---@param offset integer
---@param count integer it must not reach past the file's end
---@return string
function Spool:read(pages, offset, count)
  local parts, stop = {}, offset + count
  while offset < stop do
    local page, within = pages[offset // PAGE_BYTES + 1], offset % PAGE_BYTES
    local length = math.min(stop - offset, PAGE_BYTES - within)
    if self.file then
      parts[#parts + 1] = self.file:seek("set", page * PAGE_BYTES + within) and self.file:read(length) or ""
    else
      parts[#parts + 1] = self.memory[page]:sub(within + 1, within + length)
    end
    offset = offset + length
  end
  return table.concat(parts)
end

--- Takes back a file's pages, and empties its list.
---@param pages integer[]
function Spool:release(pages)
  while pages[1] do
    local page = table.remove(pages)
    self.free[#self.free + 1], self.memory[page] = page, nil
  end
end

return Spool
