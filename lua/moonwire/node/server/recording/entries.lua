--- The entries through which the program takes a recording from a live server, and plays it on another.
local copy = require "moonwire.node.base.copy"
local export = require "moonwire.node.server.recording.export"
local order = require "moonwire.shared.mod.order"
local text = require "moonwire.text"

---@class mw.ExportHeader
---@field segments mw.SegmentSummary[]
---@field serving table the options of a server that replays it
---@field changed string[]? for a rehearsal: the mods whose builds differ
---@field wanted mw.ErrorIdentity? for a spec
---@field version string? for a spec: the builds to reload to first

---@param server mw.Server
---@return table<string, mw.Snapshot>
local function running_builds(server)
  local builds = {}
  for name, mod in pairs(server.running.by_name) do
    builds[name] = mod.snapshot
  end
  return builds
end

--- Reads the builds that would run after a reload of these mods.
---@param server mw.Server
---@param names string[] none for all
---@return table<string, mw.Snapshot> builds
---@return string[] changed
local function candidate_builds(server, names)
  local builds, changed = running_builds(server), {}
  for _, name in ipairs(names[1] and names or text.sorted_keys(builds)) do
    local running = server.running:find(name).snapshot
    builds[name] = server.sources:peek(name)
    if builds[name].hash ~= running.hash then changed[#changed + 1] = name end
  end
  order(text.sorted_keys(builds), function(name)
    builds[name] = builds[name] or server.sources:peek(name)
    return builds[name]
  end)
  return builds, changed
end

---@param server mw.Server
---@param entries mw.Entries
return function(server, entries)
  local parts ---@type thread? of the export that is under way
  local candidates ---@type table<string, mw.Snapshot>? of the last rehearsal

  function entries.end_export()
    if parts then coroutine.close(parts) end
    parts = nil
  end

  ---@return mw.ExportHeader
  local function begin(versions, wanted)
    entries.end_export()
    local given, summaries, thread = server.migration.given, export.begin(server, versions, wanted)
    parts = thread
    local serving = { tick_hz = server.running.tick_hz, budget_ms = given.budget_ms, memory_mib = given.memory_mib }
    serving.dir, serving.shipped, serving.fetch = given.dir, given.shipped, copy(server.web_requests.hosts)
    return { segments = summaries, serving = serving }
  end

  --- Returns nothing if no build would change.
  ---@param names string[]
  ---@return mw.ExportHeader?
  function entries.export_for_rehearsal(names)
    local builds, changed = candidate_builds(server, names)
    if not changed[1] then return nil end
    local header = begin { old = running_builds(server), new = builds }
    header.changed, candidates = changed, builds
    return header
  end

  ---@param number integer of a listed error
  ---@return mw.ExportHeader
  function entries.export_for_spec(number)
    local entry, identity = server.script_errors:find(number)
    local header = begin({ new = entry.builds }, entry)
    header.wanted, header.version = identity, entry.builds and "new"
    return header
  end

  --- Returns the scope and the bytes of the next part, or nothing after the last.
  function entries.export_part()
    local ok, scope, bytes = coroutine.resume(assert(parts))
    if not ok then error(scope, 0) end
    return scope, bytes
  end

  --- Lists an error that the last rehearsal found, and returns its number.
  ---@param found mw.ReplayedError
  function entries.list_rehearsed_error(found) return server.script_errors:add_rehearsed(found, assert(candidates)) end

  --- Calls a method of the server's replay.
  ---@param method "add"|"start"|"step"|"result"
  function entries.replay(method, ...)
    server.replay = server.replay or require("moonwire.node.server.recording.replay").new(server)
    return server.replay[method](server.replay, ...)
  end
end
