--- Loading, reloading and rolling back a server's mods.
local changes = require "moonwire.shared.mod.changes"
local commands = require "moonwire.node.commands"
local fs = require "moonwire.sys.fs"
local hello = require "moonwire.node.server.hello"
local lineage = require "moonwire.shared.schema.lineage"
local lineup = require "moonwire.node.server.lineup"
local order = require "moonwire.shared.mod.order"
local outbox = require "moonwire.node.outbox"
local probation = require "moonwire.node.server.probation"
local renames = require "moonwire.node.store.renames"
local rows = require "moonwire.node.store.rows"
local running = require "moonwire.node.mods.running"
local saves = require "moonwire.node.server.saves"
local saving = require "moonwire.node.server.saving"
local snapshot = require "moonwire.node.mods.snapshot"
local sources = require "moonwire.node.server.sources"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.shared.text"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"

local MAX_LISTED_TASKS = 8

local deploy = {
  previous = {}, ---@type table<string, mw.Snapshot> what a rollback goes back to
}

---@class mw.Deployed
---@field name string
---@field generation integer
---@field hash string
---@field client_changed boolean
---@field changes mw.Changes? none for a mod that was added
---@field probation_s integer?
---@field warnings string[]
---@field ended_tasks {place: string, count: integer}[]? those that were waiting
---@field renamed {from: string, to: string}[]? what has taken over the data of an earlier name
---@field save string? the automatic one that was made before its migration
---@field pause_ms number? how long the whole deploy held up the server

--- Checks the new snapshots, and every running mod against them.
---@param fresh table<string, mw.Snapshot> gains any new dependency, and any mod whose optional ones come or go
---@param leaving table<string, true>
---@param read fun(name: string): mw.Snapshot
---@return mw.Generation[] all in load order
---@return mw.Generation[] new
local function plan(fresh, leaving, read)
  local names = text.sorted_keys(fresh)
  for name in pairs(running.by_name) do
    if not leaving[name] then names[#names + 1] = name end
  end
  local ordered = order(names, function(name)
    fresh[name] = fresh[name] or not running.by_name[name] and read(name) or nil
    return fresh[name] or running.by_name[name].snapshot
  end)
  local all, new, by_name = {}, {}, {}
  for index, found in ipairs(ordered) do
    for wanted in pairs(found.manifest.optional) do
      if leaving[wanted] or (fresh[wanted] and not running.by_name[wanted]) then fresh[found.name] = found end
    end
    local name, affected = found.name, fresh[found.name] ~= nil
    if found.manifest.side == "client" then
      text.fail("%s is client-only, so a server cannot load it or depend on it; players run it with join --mods", name)
    end
    for needed in pairs(fresh) do
      affected = affected or (found.manifest.depends[needed] or found.manifest.optional[needed]) ~= nil
    end
    local prepared = affected and running.prepare(found, by_name)
    all[index] = fresh[name] and prepared or running.by_name[name]
    by_name[name] = all[index]
    if fresh[name] then new[#new + 1] = prepared end
  end
  return all, new
end

--- A client half that raises at once would break every player, so it fails a reload. At start-up there is no
--- old version to keep, and a client may have what the server lacks, so it is only a warning.
---@param all mw.Generation[] in load order
---@param new mw.Generation[]
local function rehearse(all, new)
  local needed, cast = {}, {}
  for _, mod in ipairs(new) do
    local old, files = running.by_name[mod.name], mod.snapshot.files
    local changed = not old or old.snapshot.client_hash ~= mod.snapshot.client_hash
    needed[mod.name] = changed and (files["client.lua"] or files["client/init.lua"]) ~= nil
  end
  for index = #all, 1, -1 do
    if needed[all[index].name] then
      table.insert(cast, 1, all[index])
      for _, dependency in ipairs(all[index].uses) do
        needed[dependency] = true
      end
    end
  end
  local problem = running.rehearse(cast)
  if problem and (running.list[1] or problem:find "^[^/]*/server[./]") then error(problem, 0) end
  if problem then outbox.log("warn", nil, "players will not be able to run this: " .. problem, "finding") end
end

---@class mw.How
---@field verb string for the log
---@field dry_run boolean?
---@field is_rollback boolean?
---@field on_probation boolean?
---@field leaving table<string, true>? mods that are about to be unloaded, and keep running until then
---@field read (fun(name: string): mw.Snapshot)? for new dependencies, if not from their files
---@field note fun(mod: mw.Generation)? notes each new generation for the next start

---@param new mw.Generation[]
---@param before table<string, mw.Generation>
---@param how mw.How
local function remember(new, before, how)
  local back = {}
  for _, mod in ipairs(new) do
    local old = before[mod.name] and before[mod.name].snapshot
    if how.note then how.note(mod) end
    if not old or old.hash ~= mod.snapshot.hash then
      back[mod.name], deploy.previous[mod.name] = { snapshot = old, previous = deploy.previous[mod.name] }, old
      if not how.on_probation then probation.dismiss(mod.name) end
    end
  end
  if how.on_probation then probation.begin(back) end
end

--- Tells the players and the other mods of a swap.
---@param new mw.Generation[]
---@param before table<string, mw.Generation>
local function spread(new, before)
  local swapped = {}
  for _, mod in ipairs(new) do
    swapped[mod.name] = true
  end
  outbox.forget_faults()
  hello.announce(new, before)
  for _, mod in ipairs(running.list) do
    local affected = swapped[mod.name]
    for _, needed in ipairs(mod.uses) do
      affected = affected or swapped[needed]
    end
    if affected then sync.refresh(mod.slot) end
  end
  transaction.settle()
  for _, mod in ipairs(new) do
    if not before[mod.name] then hello.introduce(mod) end
  end
end

--- A change of schema reads the rows on disk, and may copy them, so they must be the world's.
---@param new mw.Generation[]
local function commit_if_reshaping(new)
  for _, mod in ipairs(new) do
    if mod.schema ~= (running.by_name[mod.name] or {}).schema then return saving.require_commit() end
  end
end

--- Puts these snapshots into service together, or raises and changes nothing.
---@param fresh table<string, mw.Snapshot>
---@param how mw.How
---@return mw.Deployed[]
local function apply(fresh, how)
  local all, new = plan(fresh, how.leaving or {}, how.read or sources.read)
  local before, deployed, reports = {}, {}, {}
  for index, mod in ipairs(new) do
    local old = running.by_name[mod.name]
    deployed[index] = {
      name = mod.name,
      generation = mod.number,
      hash = mod.snapshot.hash,
      client_changed = not old or old.snapshot.client_hash ~= mod.snapshot.client_hash,
      changes = old and changes.between(old, mod),
    }
    before[mod.name], reports[mod.name] = old, deployed[index]
  end
  local ok, problem = running.swap(new, {
    dry_run = how.dry_run,
    is_rollback = how.is_rollback,
    prepare = function() commit_if_reshaping(new) end,
    vet = function(batches, is_final)
      rehearse(all, new)
      for _, mod in ipairs(is_final and new or {}) do
        local report = reports[mod.name]
        if rows.will_migrate(batches, mod.name) then report.save = saves.save_before_migration(mod) end
      end
    end,
    start = function(mod)
      local report = reports[mod.name]
      report.warnings, report.ended_tasks = vms.call(mod.slot, "start"), mod.ended_tasks
      if before[mod.name] and mod.schema ~= before[mod.name].schema then
        report.renamed = lineage.renames(before[mod.name].layout.lineage, mod.layout.lineage)
      end
      if mod == new[#new] then commands.collect(all, true) end
    end,
  })
  if not ok then error(problem, 0) end
  if how.dry_run then return deployed end

  for index, mod in ipairs(running.list) do
    if how.leaving and how.leaving[mod.name] then table.insert(all, math.min(index, #all + 1), mod) end
  end
  running.list = all
  remember(new, before, how)
  spread(new, before)
  return deployed
end

---@param tasks {place: string, count: integer}[]
---@return string?
local function describe_tasks(tasks)
  local places = {}
  for index = 1, math.min(#tasks, MAX_LISTED_TASKS) do
    places[index] = ("%d at %s"):format(tasks[index].count, tasks[index].place)
  end
  local rest = #tasks > MAX_LISTED_TASKS and (", and more at %d other lines"):format(#tasks - MAX_LISTED_TASKS) or ""
  return places[1] and ("sleeping tasks that end: %s%s"):format(table.concat(places, ", "), rest)
end

---@param verb string
---@param deployed mw.Deployed
---@return string
function deploy.describe(verb, deployed)
  local head = ("%s %s: generation %d, build %s"):format(
    verb,
    deployed.name,
    deployed.generation,
    deployed.hash:sub(1, 8)
  )
  local half = deployed.client_changed and ", new client half" or ", same client half"
  local lines = deployed.changes and { head .. half, table.unpack(changes.describe(deployed.changes)) } or { head }
  for _, rename in ipairs(deployed.renamed or {}) do
    lines[#lines + 1] = ("%s has the data of %s"):format(rename.to, rename.from)
  end
  lines[#lines + 1] = describe_tasks(deployed.ended_tasks or {})
  lines[#lines + 1] = deployed.save and ('the data from before its migration is in the save "%s"'):format(deployed.save)
  return table.concat(lines, "\n  ")
end

--- Runs a deploy and logs how it went. Raises if it failed.
---@param how mw.How
---@param gather fun(): table<string, mw.Snapshot>
---@return mw.Deployed[]
local function logged(how, gather)
  local started, live = time.monotonic(), how.verb ~= "loaded" or how.on_probation
  local ok, result = pcall(function() return apply(gather(), how) end)
  if not ok and live and not how.dry_run then
    local outcome = how.verb == "loaded" and "nothing has changed"
      or ("the %s version keeps running"):format(how.is_rollback and "newer" or "old")
    outbox.log("error", nil, ("not %s; %s:\n%s"):format(how.verb, outcome, result))
  end
  if not ok then error(result, 0) end
  local pause_ms = (time.monotonic() - started) * 1000
  for _, deployed in ipairs(result) do
    deployed.pause_ms = pause_ms
  end
  for _, deployed in ipairs(how.dry_run and {} or result) do
    outbox.log("info", nil, (deploy.describe(how.verb, deployed):gsub("\n  ", "; ")), live and "shown" or nil)
    for _, warning in ipairs(deployed.warnings) do
      outbox.log("warn", deployed.name, warning, "finding")
    end
  end
  return result
end

--- Loads mods as they are, without probation.
---@param names string[]
---@param skips_client_only boolean?
---@param read (fun(name: string): mw.Snapshot)?
function deploy.load(names, skips_client_only, read)
  logged({ verb = "loaded", read = read }, function()
    local fresh = {}
    for _, name in ipairs(names) do
      local found = (read or sources.read)(name)
      fresh[name] = not (skips_client_only and found.manifest.side == "client") and found or nil
    end
    return fresh
  end)
end

--- At start-up.
---@param configured string[] none for every mod in the folder that is not client-only
---@param has_player boolean? a client-only mod that is named is then for that player
function deploy.start(configured, has_player)
  deploy.load(lineup.resume(configured), has_player or not configured[1], lineup.read)
  for _, name in ipairs(renames.unused(running.by_name)) do
    local advice = 'A mod with was = "%s" in its manifest takes it over, and "ctl purge %s" erases it'
    outbox.log("warn", nil, ("the saved data of %s lies unused. %s"):format(name, advice:format(name, name)))
  end
  for _, mod in ipairs(running.list) do
    local hidden = table.concat(renames.hidden(mod), ", ")
    local message =
      'the schema no longer has %s, whose saved data lies unused. was(…) takes it over, and "%s" erases it'
    if hidden ~= "" then outbox.log("warn", mod.name, message:format(hidden, "ctl purge " .. mod.name)) end
  end
end

---@param mod mw.Generation
local function note_added(mod)
  if mod.number == 1 then lineup.note_loaded(mod.name) end
end

--- A mod that only restarts, because an optional dependency came or went, keeps its build.
---@param mod mw.Generation
local function note_from_files(mod)
  if sources.pinned[mod.name] or mod.snapshot.hash == sources.last_read[mod.name] then lineup.note_build(mod.name) end
end

---@param mod mw.Generation
local function note_rolled_back(mod)
  if not sources.pinned[mod.name] then lineup.note_build(mod.name, mod.snapshot) end
end

local ROLLBACK = { verb = "rolled back", is_rollback = true, note = note_rolled_back }

---@param names string[]
---@param how mw.How
---@return mw.Deployed[]
local function from_disk(names, how)
  return logged(how, function()
    local fresh = {}
    for _, name in ipairs(names) do
      fresh[name] = (how.dry_run and sources.peek or sources.read)(name)
    end
    return fresh
  end)
end

---@param names string[]
---@param dry_run boolean?
---@return mw.Deployed[]
function deploy.add(names, dry_run)
  for _, name in ipairs(names) do
    if running.by_name[name] then text.fail('%s is running already; "reload %s" reads it again', name, name) end
  end
  return from_disk(names, { verb = "loaded", dry_run = dry_run, on_probation = true, note = note_added })
end

---@param name string
local function refuse_pinned(name)
  if not sources.pinned[running.find(name).name] then return end
  text.fail('%s runs the fleet\'s build; "fleet reload %s" deploys the files here to all', name, name)
end

---@param names string[] none for all
---@param dry_run boolean?
---@return mw.Deployed[]
function deploy.reload(names, dry_run)
  for _, name in ipairs(names) do
    if not running.by_name[name] and fs.list(snapshot.root(sources.dir, name)) then
      text.fail('%s is not running; "load %s" adds it', name, name)
    end
    refuse_pinned(name)
  end
  names = names[1] and names or text.sorted_keys(running.by_name)
  return from_disk(names, { verb = "reloaded", dry_run = dry_run, on_probation = true, note = note_from_files })
end

--- Reading the config file again is no reason to bring back files that were rolled back.
---@return string[]? names the mods to reload then; nil for all
function deploy.not_rolled_back()
  local names, is_all = {}, true
  for _, mod in ipairs(running.list) do
    local stays = lineup.stays_rolled_back(mod.name) ~= nil
    names[#names + 1], is_all = not stays and not sources.pinned[mod.name] and mod.name or nil, is_all and not stays
  end
  return not is_all and names or nil
end

---@param name string
---@return mw.Deployed[]
function deploy.rollback(name)
  refuse_pinned(name)
  local previous = deploy.previous[running.find(name).name]
    or text.fail("%s has no earlier version to go back to", name)
  return logged(ROLLBACK, function() return { [name] = previous } end)
end

---@param found mw.Snapshot
---@param is_new boolean or else it goes back to this
function deploy.install(found, is_new)
  local verb = is_new and "reloaded" or "rolled back"
  local how = { verb = verb, is_rollback = not is_new, on_probation = is_new, note = note_from_files }
  logged(how, function() return { [found.name] = found } end)
end

--- After a failed probation. The failed version is forgotten, so that no rollback leads to it.
--- One whose own probation it had cut short starts that again.
---@param back table<string, mw.Fallback>
---@return string[] added the mods that had no version before
function deploy.revert(back)
  local fresh, added = {}, {}
  for name, fallback in pairs(back) do
    fresh[name], added[#added + 1] = fallback.snapshot, not fallback.snapshot and name or nil
  end
  logged(ROLLBACK, function() return fresh end)
  local unproven = {}
  for name, fallback in pairs(back) do
    deploy.previous[name], unproven[name] = fallback.previous, fallback.proven
  end
  probation.begin(unproven)
  return added
end

--- Restarts the mods that use these as optional dependencies, without them.
---@param leaving table<string, true>
function deploy.do_without(leaving)
  logged({ verb = "reloaded", leaving = leaving }, function() return {} end)
end

return deploy
