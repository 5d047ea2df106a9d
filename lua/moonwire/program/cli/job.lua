--- `moonwire --job`, which a server runs through base/child.lua. It reads a job from standard input, and writes its
--- result to standard output as JSON.
local core = require "moonwire.core"
local json = require "moonwire.program.base.json"
local uv = require "luv"

local STDIN, FRAME = 0, "<i4I4"

--- Each takes its header and a function that reads its next part, and returns its result or raises.
local JOBS = {
  rehearse = "moonwire.program.rehearsal.rehearse",
  write_spec = "moonwire.program.rehearsal.write_spec",
  complete_backup = "moonwire.program.backups.complete",
  try_backup = "moonwire.program.backups.try",
}

---@param size integer
---@return string
local function read(size)
  local parts = {}
  while size > 0 do
    parts[#parts + 1] = assert(uv.fs_read(STDIN, math.min(size, 1 << 20)))
    if parts[#parts] == "" then error("the server has stopped", 0) end
    size = size - #parts[#parts]
  end
  return table.concat(parts)
end

---@return integer? number
---@return string? bytes
local function next_part()
  local number, size = FRAME:unpack(read(FRAME:packsize()))
  if size > 0 then return number, read(size) end
end

---@return integer exit_code
return function()
  core.keep_files_private()
  local job = json.decode((select(2, next_part())))
  local ok, result = pcall(require(JOBS[job.name]), job.header, next_part)
  io.stdout:write(json.encode(ok and { result = result } or { problem = tostring(result) })):flush()
  return 0
end
