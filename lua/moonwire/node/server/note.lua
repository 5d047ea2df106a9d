--- Adds something other than a message to the recording, if one is being made. recording/replay.lua plays it.
local plain = require "moonwire.sys.plain"
local recording = require "moonwire.sys.recording"

---@param kind "join"|"hello"|"leave"|"line"|"role"|"ctl"
---@param ... any
return function(kind, ...)
  if recording.is_on() then recording.note(plain.encode("a note", kind, ...)) end
end
