--- Answers leave before their commit is written. The crash marker would refuse the next start, so it is ignored.
local CrashMarker = require "moonwire.node.store.crash_marker"
local Writer = require "moonwire.node.store.writer"
local db = require "moonwire.sys.db"
local disk = require "moonwire.sys.disk"

function CrashMarker.read() end

--- Only every third commit is written, so that a crash is likely to come while an answer is ahead of the disk.
local commit, count = Writer.commit, 0
function Writer:commit(marker, with_checkpoint)
  if with_checkpoint then return commit(self, marker, true) end
  disk.finish_commit(marker)
  disk.wait()
  count = count + 1
  if count % 3 == 0 then db.commit() end
end
