--- Secret keys on disk. A key file is the line "moonwire-key 1", and then the key in hex.
local files = require "moonwire.program.base.files"
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"
local uv = require "luv"

local KEY = ("%x"):rep(64)

local keys = {}

--- Reads a secret key, making one the first time.
---@param path string
---@return string
function keys.secret(path)
  files.create(path, ("moonwire-key 1\n%s\n"):format(text.hex(assert(uv.random(32)))))
  local line = files.read_lines(path, "moonwire-key")[1]
  if not system.make_private(path) then text.fail("other users can read %s; run chmod 600 on it", path) end
  local hex = line and line.text:match("^" .. KEY .. "$")
  return text.unhex(
    hex or text.fail("%s is damaged: it holds no key. Restore it, or remove it to get a new identity", path)
  )
end

return keys
