--- Starts a game from a standby's copy of it, as a reload would start its mods.
local budget = require "moonwire.sys.budget"
local db = require "moonwire.sys.db"
local errors = require "moonwire.node.base.errors"
local files = require "moonwire.node.base.files"
local forms = require "moonwire.node.server.standby.forms"
local fs = require "moonwire.sys.fs"
local options = require "moonwire.shared.options"
local plain = require "moonwire.sys.plain"
local reign = require "moonwire.node.server.standby.reign"
local seats = require "moonwire.sys.seats"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local warrant_chain = require "moonwire.node.base.warrant_chain"

--- A host that crashed may have shown its players entities that it had not shipped yet. Their ids are not used again.
local SKIPPED_IDS = 65536

--- Game time goes on through a migration, as the clients' clocks do, but not through a longer wait for an operator.
local MAX_ELAPSED_S = 30

local DATABASE_FILES = { "", "-wal", "-running" }

local takeover = {}

---@param key string
---@param value any
---@return any value
local function checked_option(key, value)
  local problem = options.server[key].check(value)
  return problem and text.fail("the host's option %s %s", key, problem) or value
end

--- Raises unless the facts in the copy have their forms. A host can give any row the right checksum.
local function check_facts()
  for _, row in ipairs(db.read "SELECT name, value FROM facts") do
    local form = forms.facts[row[1]:match "^%S*"]
    local ok, value = errors.catch(plain.decode, form and row[2] or "")
    local is_sound = not form or ok and form(value)
    if row[1] == "last_id" then is_sound = forms.count(row[2]) end
    if not is_sound then text.fail("the host's fact %q is malformed", text.cut(row[1], 100)) end
  end
end

--- Saves what was in force on the old host as if this server's operator had set it. So a game with a password or an
--- allow list is not thrown open by moving, and this server's own flags still win.
---@param game mw.GamePart
local function save_access(game)
  for _, option in ipairs(options.of "config") do
    local key = option.key
    if option.is_saved and key ~= "password" then sql.set_fact(key, checked_option(key, game.options[key])) end
  end
  sql.set_fact("password", game.verifier)
  sql.set_fact("pass_key", game.pass_key)
  for account in pairs(game.allowed) do
    sql.put("allowed", account)
  end
end

---@param from string
---@param to string
local function move_database(from, to)
  for _, suffix in ipairs(DATABASE_FILES) do
    if fs.stat(from .. suffix) then assert(os.rename(from .. suffix, to .. suffix)) end
  end
end

--- Returns the first of `stem`-1, `stem`-2 and so on that is no file's path.
---@param stem string
---@return string
local function unused_path(stem)
  local number = 1
  while fs.stat(("%s-%d"):format(stem, number)) do
    number = number + 1
  end
  return ("%s-%d"):format(stem, number)
end

--- Gives the copy the place of this server's own world, which is kept under another name.
---@param server mw.Server
---@param copy mw.GameCopy
---@param path string
---@return string? former where that world is now
local function install(server, copy, path)
  server.database:close()
  local former = fs.stat(path) and unused_path(path .. ".former") or nil
  if former then
    move_database(path, former)
    server.outbox:log("info", nil, ("the world that was in %s is kept as %s"):format(path, former))
  end
  files.rename_durably(assert(copy.path), path)
  return former
end

--- Gives this server the old host's clock and numbers, so that the clients' own stay true.
---@param server mw.Server
---@param copy mw.GameCopy
---@param game mw.GamePart
local function continue_from(server, copy, game)
  local given, inherited, pace = server.migration.given, game.options, game.pace
  given.tick_hz = checked_option("tick", inherited.tick)
  given.budget_ms = math.max(given.budget_ms, checked_option("budget", inherited.budget))
  given.memory_mib = math.max(given.memory_mib, checked_option("memory", inherited.memory))
  budget.set_limits(given.budget_ms, given.memory_mib)
  server.running.tick_hz, server.accounts.reserves_names = given.tick_hz, inherited.reserve_names ~= false
  time.set_tick(given.tick_hz)
  local elapsed_s = math.min(time.realtime() - copy.applied_s, MAX_ELAPSED_S)
  seats.resume_ticks(copy.ticks + math.floor(elapsed_s * given.tick_hz))
  server.pace:set(pace.speed, pace.paused == true, pace.game_s, pace.tick_s)
  server.running:inherit_slots(game.ids.slots)
  server.definitions:inherit(game.ids)
  server.offers.last_serial, server.hello.epoch = game.ids.last_serial, game.epoch
end

--- Goes on with the game from a copy of it, on a server whose database is loaded. The copy's players get their seats.
---@param server mw.Server
---@param copy mw.GameCopy
---@param game mw.GamePart
---@return table<string, mw.Snapshot> builds that now run
function takeover.resume(server, copy, game)
  continue_from(server, copy, game)
  local builds, inherited = {}, {}
  for _, mod in ipairs(game.mods) do
    builds[mod.name] = copy.builds[mod.name] or text.fail("the host sent no build of %s", mod.name)
    inherited[mod.name] = { number = mod.number, kept = copy.parts["kept by " .. mod.name] or "" }
  end
  server.migration.seats:keep(copy.seats, builds)
  server.deploy:inherit(builds, {
    slot = copy.slot,
    mods = inherited,
    on_world = function()
      seats.unpack_focuses(copy.parts.focuses)
      seats.unpack_voice(copy.parts.voice)
    end,
  })
  server.definitions:inherit_retired(game.ids.message_log)
  return builds
end

--- Makes this server the game's host. If that raises, the server is of no further use.
---@param server mw.Server
---@param copy mw.GameCopy
---@param host {key: string, invite: string} the one that this server was started to stand by for
---@param open fun(start: fun()) loads the open database, and calls `start` where the mods would be loaded
function takeover.run(server, copy, host, open)
  local game, path = plain.decode(copy.parts.game), server.migration.given.database
  check_facts()
  save_access(game)
  reign.write {
    game = copy.warrant.game,
    number = copy.warrant.reign,
    predecessor = host.invite,
    chain = warrant_chain.extend(reign.chain(host.key), host.key, copy.warrant),
  }
  if not copy.is_final then sql.put("facts", "last_id", (sql.raw_fact "last_id" or 0) + SKIPPED_IDS) end
  db.commit()
  local former = path and install(server, copy, path)
  local ok, problem = pcall(function()
    if path then server.saving:open_database(path) end
    server.options:reset()
    open(function()
      server.overrides:record_inherited(server.migration.given.mods or {}, takeover.resume(server, copy, game))
      server.migration.seats:await_players()
    end)
  end)
  if ok then return end
  if path and copy.is_final then -- the host is told, and goes on, so this data must not claim a later reign
    server.saving:abandon()
    for _, suffix in ipairs(DATABASE_FILES) do
      os.remove(path .. suffix)
    end
    if former then move_database(former, path) end
  end
  error(problem, 0)
end

--- Keeps the copy's saved data as a backup, without starting the game.
---@param server mw.Server
---@param copy mw.GameCopy one that is in a file
---@return string path
function takeover.keep_as_backup(server, copy)
  local path = unused_path(server.migration.given.database .. ".rescued")
  save_access(plain.decode(copy.parts.game))
  db.commit()
  server.database:close()
  files.rename_durably(assert(copy.path), path)
  return path
end

return takeover
