--- Remembers how what runs differs from what the options and files say, so that a restart undoes no load, unload or
--- rollback. Newer files, and a new list of mods in the options, are the operator's later word.
local database = require "moonwire.node.store.database"
local db = require "moonwire.sys.db"
local fs = require "moonwire.sys.fs"
local outbox = require "moonwire.node.outbox"
local snapshot = require "moonwire.node.mods.snapshot"
local sources = require "moonwire.node.server.sources"
local text = require "moonwire.shared.text"

local lineup = {}

---@type {configured: string, loaded: table<string, true>, unloaded: table<string, string>}
local saved = { configured = "", loaded = {}, unloaded = {} } -- an unloaded mod has its files' fingerprint

--- The mods to start with.
---@param configured string[] as the options name them; none for all in the folder
---@return string[]
function lineup.resume(configured)
  local sorted = table.move(configured, 1, #configured, 1, {})
  table.sort(sorted)
  local before = database.fact "lineup"
  saved.configured = table.concat(sorted, " ")
  if before and before.configured == saved.configured then
    saved = before
  elseif before and (next(before.loaded) or next(before.unloaded)) then
    outbox.log("warn", nil, 'the options name other mods than before, so "ctl load" and "ctl unload" are forgotten')
  end

  local wanted = {}
  for _, name in ipairs(configured[1] and configured or snapshot.list(sources.dir)) do
    if saved.unloaded[name] and saved.unloaded[name] == sources.fingerprint(name) then
      outbox.log(
        "warn",
        nil,
        ('%s stays unloaded until its files change, or until "ctl load %s"'):format(name, name),
        "shown"
      )
    else
      wanted[name], saved.unloaded[name] = true, nil
    end
  end
  for name in pairs(saved.loaded) do
    local exists = (sources.overlays[name] or fs.list(snapshot.root(sources.dir, name))) and true
    if not wanted[name] then
      local outcome = exists and "and stays" or "but is no longer in the mods folder"
      outbox.log(exists and "info" or "warn", nil, ('%s was added with "ctl load", %s'):format(name, outcome))
    end
    saved.loaded[name], wanted[name] = exists, wanted[name] or exists
  end
  if before then database.set_fact("lineup", saved) end
  return text.sorted_keys(wanted)
end

--- If a mod was rolled back and its files have not changed since, says so in the log.
---@param name string
---@return string? package the build that it was rolled back to
function lineup.stays_rolled_back(name)
  local row = not sources.pinned[name] and db.read("SELECT files_hash, package FROM rollbacks WHERE mod = ?", name)[1]
  if not row or row[1] ~= sources.fingerprint(name) then return nil end
  local advice = '%s stays rolled back until its files change, or until "ctl reload %s"'
  outbox.log("warn", nil, advice:format(name, name), "shown")
  sources.last_read[name] = row[1]
  return row[2]
end

--- At start-up: the build that a mod was rolled back to, unless its files have changed since, and otherwise those.
---@param name string
---@return mw.Snapshot
function lineup.read(name)
  local package = lineup.stays_rolled_back(name)
  if package then return snapshot.unpack(name, package, true) end
  lineup.note_build(name)
  return sources.read(name)
end

--- Notes which build of a mod runs.
---@param name string
---@param rolled_back_to mw.Snapshot? nothing if it is what the files hold
function lineup.note_build(name, rolled_back_to)
  local fingerprint = rolled_back_to and sources.fingerprint(name)
  if rolled_back_to and fingerprint ~= rolled_back_to.hash then
    database.put("rollbacks", name, fingerprint, { snapshot.whole(rolled_back_to) })
  elseif database.value("SELECT 1 FROM rollbacks WHERE mod = ?", name) then
    db.write("DELETE FROM rollbacks WHERE mod = ?", name)
  end
end

---@param name string
function lineup.note_loaded(name)
  saved.loaded[name], saved.unloaded[name] = true, nil
  database.set_fact("lineup", saved)
end

--- Its dependencies go on running, though the options may have named them only through it.
---@param mod mw.Generation
function lineup.note_unloaded(mod)
  saved.loaded[mod.name], saved.unloaded[mod.name] = nil, (sources.fingerprint(mod.name))
  for needed in pairs(mod.snapshot.manifest.depends) do
    saved.loaded[needed] = true
  end
  lineup.note_build(mod.name)
  database.set_fact("lineup", saved)
end

return lineup
