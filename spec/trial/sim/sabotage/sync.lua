--- Commits are written and never synced, which only a power cut shows. The crash marker is ignored too.
local CrashMarker = require "moonwire.node.store.crash_marker"
local Writer = require "moonwire.node.store.writer"
local db = require "moonwire.sys.db"

function CrashMarker.read() end

local start = Writer.start
function Writer:start(marker)
  db.read "PRAGMA synchronous = NORMAL"
  start(self, marker)
end
