--- Keeps a server's data: the commit of each tick, named saves, backups, and what happens when a write fails.
local accounts = require "moonwire.node.server.accounts"
local bans = require "moonwire.node.server.bans"
local database = require "moonwire.store.database"
local hello = require "moonwire.node.server.hello"
local install = require "moonwire.schema.install"
local outbox = require "moonwire.node.outbox"
local pace = require "moonwire.node.pace"
local rows = require "moonwire.store.rows"
local running = require "moonwire.mod.running"
local sessions = require "moonwire.node.server.sessions"
local sys = require "moonwire.sys"
local text = require "moonwire.text"
local witness = require "moonwire.store.witness"

--- Ids are claimed on disk in blocks, so that spawning what is not saved seldom writes.
local ID_BLOCK, STREAMS_EVERY_S, MAX_SAVES = 4096, 5, 100

local saving = {
  failure = nil, ---@type string? once set, the server only says goodbye
}

local claimed_id, streams_at, commits = 0, 0, 0
local file ---@type string?

---@param name string
---@return number
local function fact(name)
  local value = database.value("SELECT value FROM facts WHERE name = ?", name) or 0
  return type(value) == "number" and value or database.refuse(database.path, name .. " is damaged")
end

---@param path string?
---@param seed string?
function saving.open(path, seed)
  local existed, expected, same_boot = path and database.exists(path), nil, nil
  if path then
    expected, same_boot = witness.read(path)
    if expected and not existed then database.refuse(path, "it is missing, though a server was running on it") end
  end
  database.open(path, true, seed)
  file, commits = path, math.floor(fact "commits")
  if path and expected and expected > commits then
    local problem = ("its last %d commits are missing"):format(expected - commits)
    local advice = "%s, so its -wal file is damaged or gone (delete %s-running to go on without them)"
    if same_boot then database.refuse(path, advice:format(problem, path)) end
    outbox.log("warn", nil, ("%s: %s, as can happen when the machine goes down"):format(path, problem))
  end
  sys.db_trust()
  database.upgrade()
  if path then outbox.log("info", nil, (existed and "opened the world in " or "started a new world in ") .. path) end
  claimed_id = math.floor(fact "last_id")
  sys.resume(claimed_id)
  pace.set(1, false, fact "game_s")
  local ok, problem = pcall(function()
    accounts.load()
    bans.load()
  end)
  if not ok then database.refuse(database.path, problem) end
end

--- Nothing that was not saved may be claimed, so every answer that has not left yet is taken back.
---@param problem string
local function stop(problem)
  saving.failure = ("cannot write to %s: %s. The server stops; all that players were told is saved"):format(
    database.path,
    problem
  )
  sys.retract()
  for _, session in ipairs(sessions.all()) do
    sessions.drop(session, "unsaved", "The server could not save, and has stopped. Your last actions did not happen.")
  end
  outbox.push { type = "failed", text = saving.failure }
end

---@param everything boolean
local function write(everything)
  local written, last_id = sys.db_flush(everything)
  if last_id > claimed_id then
    claimed_id, written = last_id + ID_BLOCK, true
    sys.db_write("REPLACE INTO facts VALUES ('last_id', ?)", claimed_id)
  end
  if everything and file and not database.exists(file) then error("it has been removed", 0) end
  if not written then return end
  commits = commits + 1
  sys.db_write("REPLACE INTO facts VALUES ('game_s', ?), ('commits', ?)", sys.now(), commits)
  sys.db_commit()
  pcall(witness.note, commits) -- it is only a check, and the commit stands
end

--- Due before anything leaves the server.
---@param everything boolean? stream fields too; they are written every few seconds anyway
---@return boolean saved
function saving.commit(everything)
  if saving.failure then return false end
  everything = everything or sys.realtime() >= streams_at + STREAMS_EVERY_S
  if everything then streams_at = sys.realtime() end
  local ok, problem = pcall(write, everything)
  if not ok then
    stop(problem --[[@as string]])
  end
  return ok
end

--- Also notes the clock, and moves everything from the -wal file into the database's own.
---@return boolean moved if not, it is as safe in the -wal file
function saving.require_commit()
  if not saving.failure then pcall(sys.db_write, "REPLACE INTO facts VALUES ('game_s', ?)", sys.now()) end
  if not saving.commit(true) then error(saving.failure, 0) end
  return (pcall(sys.db_read, "PRAGMA wal_checkpoint(TRUNCATE)"))
end

function saving.close()
  local committed, whole = pcall(saving.require_commit) -- a failure is a notice
  if committed and whole then witness.dismiss() end
end

---@return {name: string, at: integer}[] by name
function saving.list()
  local list = sys.db_read "SELECT name, at FROM saves ORDER BY name"
  for index, columns in ipairs(list) do
    list[index] = { name = columns[1], at = columns[2] }
  end
  return list
end

---@param name string
---@return boolean
local function exists(name) return database.value("SELECT 1 FROM saves WHERE name = ?", name) ~= nil end

--- Why a save cannot be written, or read, under this name.
---@param name string
---@param to_read boolean?
---@return string? problem
function saving.objection(name, to_read)
  if #name > 64 or not name:find "%S" or text.clean(name) ~= name then
    return "A save's name is 1 to 64 bytes of plain text."
  end
  if exists(name) then return nil end
  if to_read then return ('There is no save "%s".'):format(name) end
  if #saving.list() >= MAX_SAVES then return ("There are %d saves already; forget one first."):format(MAX_SAVES) end
end

--- Replaces one mod's data; with "*", everyone's.
---@param from string
---@param to string
---@param mod string
local function copy(from, to, mod)
  sys.db_write("DELETE FROM entities WHERE save = ? AND type GLOB ?", to, mod .. ".*")
  sys.db_write("DELETE FROM store WHERE save = ? AND mod GLOB ?", to, mod)
  local entities = "INSERT INTO entities SELECT ?, id, type, version, key, fields FROM entities"
  sys.db_write(entities .. " WHERE save = ? AND type GLOB ?", to, from, mod .. ".*")
  sys.db_write("INSERT INTO store SELECT ?, mod, key, value FROM store WHERE save = ? AND mod GLOB ?", to, from, mod)
end

---@param name string
---@param to_read boolean?
local function require_name(name, to_read)
  local problem = saving.objection(name, to_read)
  if problem then error(problem, 0) end
  saving.require_commit()
end

--- Writes everything now, and with a name also a copy under that name.
---@param name string?
function saving.save(name)
  if name then
    require_name(name)
    copy("", name, "*")
    sys.db_write("REPLACE INTO saves VALUES (?, ?)", name, os.time())
  end
  saving.require_commit()
  outbox.log("info", nil, name and ('saved as "%s"'):format(name) or "saved")
  running.fire("saved", name)
end

---@param name string
function saving.forget(name)
  require_name(name, true)
  sys.db_write("DELETE FROM entities WHERE save = ?", name)
  sys.db_write("DELETE FROM store WHERE save = ?", name)
  sys.db_write("DELETE FROM saves WHERE name = ?", name)
end

--- An entity that is both in the world and in the save stays the same entity. The others go first, to free their keys.
---@param batches mw.Batch[]
local function make_way(batches)
  local kept = {}
  for _, batch in ipairs(batches) do
    for _, row in ipairs(batch.rows) do
      local entity = sys.entity(row.id)
      kept[row.id], row.restoring, row.entity = true, true, entity.exists and entity or nil
      if row.entity and batch.name ~= install.SETTINGS then entity.parent = nil end -- the save says whose child it is
    end
  end
  for _, batch in ipairs(batches) do
    for _, entity in ipairs(sys.all(batch.layout.id)) do
      if not kept[entity.id] then entity:despawn() end
    end
  end
end

--- Runs a change of layouts as one transaction. Then the mods whose layouts it changed are sent again.
---@param change fun(layouts: table<mw.Generation, mw.Layout>) fills in each mod's new layout
local function relay_out(change)
  local layouts = {}
  sys.begin()
  local ok, problem = pcall(change, layouts)
  sys.finish(ok)
  if not ok then error(problem, 0) end
  for mod, layout in pairs(layouts) do
    local old = { layout = mod.layout }
    mod.layout = layout
    if running.reshaped(old, mod)[1] then hello.resend(mod) end
    sys.refresh(mod.slot)
  end
  sys.settle()
end

--- Replaces the running mods' saved entities, settings and stores with a named save's, or raises and changes nothing.
---@param name string
function saving.restore(name)
  require_name(name, true)
  relay_out(function(layouts)
    local batches = {}
    for _, mod in ipairs(running.list) do
      copy(name, "", mod.name)
      layouts[mod] = install.schema(mod, mod.layout, batches, "reread")
    end
    make_way(batches)
    rows.restore(batches)
    for _, mod in ipairs(running.list) do
      install.ensure_settings(layouts[mod])
      rows.migrate(batches, mod.name)
    end
  end)
  outbox.log("info", nil, ('restored "%s"'):format(name))
  running.fire("restored", name)
end

--- Erases what is hidden: of one mod, or of all that run. Of a mod that is not running, that is everything.
---@param name string?
---@return string[] erased
function saving.purge(name)
  local erased = {}
  saving.require_commit()
  relay_out(function(layouts)
    for _, mod in ipairs(running.list) do
      for type, layout in pairs(mod.layout.tables) do
        for _, entity in ipairs(type ~= install.SETTINGS and sys.all(layout.id) or {}) do
          if not entity.parent then rows.detach(entity) end -- a hidden parent must not take it along
        end
      end
    end
    for _, mod in ipairs(running.list) do
      if (name or mod.name) == mod.name then layouts[mod] = install.purge(mod, erased) end
    end
    for _, columns in ipairs(sys.db_read "SELECT DISTINCT type FROM entities WHERE save = ''") do
      local owner, short = columns[1]:match "^(.*)%.(.*)$"
      local mod = running.by_name[owner]
      local declared = mod and (short == install.SETTINGS or (mod.schema.entities[short] or {}).saved)
      if not declared and (name == owner or (mod and not name)) then
        local count = sys.db_write("DELETE FROM entities WHERE save = '' AND type = ?", columns[1])
        erased[#erased + 1] = ("%s (%d saved)"):format(columns[1]:gsub("%$", ""), count)
      end
    end
    if
      name
      and not running.by_name[name]
      and sys.db_write("DELETE FROM store WHERE save = '' AND mod = ?", name) > 0
    then
      erased[#erased + 1] = "the store of " .. name
    end
  end)
  if name and not running.by_name[name] and not erased[1] then
    text.fail('no mod "%s" is running or has saved data', name)
  end
  return erased
end

--- Writes a complete copy of the database, beside its place first.
---@param path string
function saving.backup(path)
  saving.require_commit()
  local temporary = ("%s.%s.tmp"):format(path, text.hex(sys.random():sub(1, 4)))
  local empty, why = io.open(temporary, "wb")
  if not empty then text.fail("cannot write the backup %s: %s", path, assert(why):match("[^:]*$"):sub(2)) end
  assert(empty):close()
  local ok, problem = false, "it already exists, and a backup never overwrites a file" ---@type boolean?, any
  if not database.exists(path) then
    ok, problem = pcall(sys.db_read, "VACUUM INTO ?", temporary)
  end
  if ok then
    ok, problem = os.rename(temporary, path)
  end
  if ok then return end
  os.remove(temporary)
  text.fail("cannot write the backup %s: %s", path, problem)
end

return saving
