--- Backups: complete copies of the database, each in a file of its own.
---
--- After a checkpoint the database's own file is complete, and nothing but the next checkpoint changes it. So the
--- server puts that off, and goes on writing to the -wal file, while a thread copies the other.
local Sweep = require "moonwire.node.store.sweep"
local disk = require "moonwire.sys.disk"
local files = require "moonwire.node.base.files"
local fs = require "moonwire.sys.fs"
local on_close = require "moonwire.shared.on_close"
local paths = require "moonwire.shared.paths"
local text = require "moonwire.text"

---@param saving mw.Saving
---@param path string
---@param pause fun(): boolean
---@return string? problem
local function copy(saving, path, pause)
  local writer, checkpoint = saving.writer, saving:require_checkpoint()
  local on_thread, is_urgent = writer:has_thread() and writer.is_wal_empty, false
  writer.is_frozen = on_thread
  local _ <close> = on_close(function() writer.is_frozen = false end)
  while on_thread and not saving:is_synced(checkpoint) do
    if pause() then saving:wait() end
    if saving.failure then return saving.failure end
  end
  disk.start_backup(path, files.temporary_name(path), path:match "^.*/" or ".", on_thread)
  while true do
    local is_done, problem = disk.backup_result(is_urgent)
    if is_done then return problem end
    is_urgent = pause()
  end
end

--- Begins a backup, which has everything up to now and gets its name only once it is whole. Raises if it is refused.
---@param server mw.Server
---@param path string
---@param name string? what errors call it, if the program is to complete it under another name
---@param on_moment fun()? is called at the moment that the backup shows
---@return mw.Chore
return function(server, path, name, on_moment)
  path = paths.clean(path)
  local function fail(problem) text.fail("cannot write the backup %s: %s", name or path, problem) end
  if fs.stat(path) then fail "it already exists, and a backup never overwrites a file" end
  local crowded = server.chores:room_problem()
  if crowded then fail(crowded) end
  return server.chores:add("other", function(pause)
    local missing
    repeat
      missing = server.saved_builds:update(pause)
      Sweep.hurry(pause)
    until not server.saved_builds.is_due
    if missing then
      local message = "the backup %s lacks the asset %s, because this server has lost its copy"
      server.outbox:log("error", nil, message:format(name or path, missing))
    end
    if on_moment then on_moment() end
    local problem = copy(server.saving, path, pause)
    if problem then fail(problem) end
  end)
end
