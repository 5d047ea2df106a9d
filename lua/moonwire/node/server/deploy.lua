--- Loading, reloading and rolling back a server's mods.
local commands = require "moonwire.node.commands"
local hello = require "moonwire.node.server.hello"
local order = require "moonwire.mod.order"
local outbox = require "moonwire.node.outbox"
local running = require "moonwire.mod.running"
local snapshot = require "moonwire.mod.snapshot"
local sys = require "moonwire.sys"
local text = require "moonwire.text"

local deploy = {
  dir = "mods",
  overlays = {}, ---@type table<string, table<string, string|false>> files that stand in for those on disk
  previous = {}, ---@type table<string, mw.Snapshot> what a rollback goes back to
}

---@class mw.Deployed
---@field name string
---@field generation integer
---@field hash string
---@field client_changed boolean
---@field warnings string[]
---@field pause_ms number? how long the whole deploy held up the server

local on_disk = {} ---@type table<string, string> each mod's hash, or error, when it was last read
local unapplied = {} ---@type table<string, true> mods whose last edit failed to load

---@param name string
---@return mw.Snapshot
local function read(name)
  local ok, result = pcall(snapshot.read, deploy.dir, name, deploy.overlays[name])
  on_disk[name] = ok and result.hash or result --[[@as string]]
  return ok and result or error(result, 0)
end

--- Checks the new snapshots, and every running mod against them.
---@param fresh table<string, mw.Snapshot> gains any new dependency
---@return mw.Generation[] all in load order
---@return mw.Generation[] new
local function plan(fresh)
  local names = text.sorted_keys(fresh)
  table.move(text.sorted_keys(running.by_name), 1, #running.list, #names + 1, names)
  local ordered = order(names, function(name)
    fresh[name] = fresh[name] or not running.by_name[name] and read(name) or nil
    return fresh[name] or running.by_name[name].snapshot
  end)
  local all, new, by_name = {}, {}, {}
  for index, found in ipairs(ordered) do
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
  if problem and running.list[1] then error(problem, 0) end
  if problem then outbox.log("warn", nil, "players will not be able to run this: " .. problem, "finding") end
end

--- Puts these snapshots into service together, or raises and changes nothing.
---@param fresh table<string, mw.Snapshot>
---@return mw.Deployed[]
local function apply(fresh)
  local all, new = plan(fresh)
  local before, warnings = {}, {}
  for _, mod in ipairs(new) do
    before[mod.name] = running.by_name[mod.name]
  end
  local ok, problem = running.swap(new, function(mod)
    warnings[mod.name] = sys.call(mod.slot, "start")
    if mod == new[#new] then commands.collect(all, true) end
  end, function() rehearse(all, new) end)
  if not ok then error(problem, 0) end

  running.list = all
  outbox.forget_faults()
  hello.announce(new, before)
  local deployed = {}
  for index, mod in ipairs(new) do
    local old = before[mod.name] and before[mod.name].snapshot
    if old and old.hash ~= mod.snapshot.hash then deploy.previous[mod.name] = old end
    unapplied[mod.name] = nil
    local client_changed = not old or old.client_hash ~= mod.snapshot.client_hash
    deployed[index] = {
      name = mod.name,
      generation = mod.number,
      hash = mod.snapshot.hash,
      client_changed = client_changed,
      warnings = warnings[mod.name],
    }
  end
  for _, mod in ipairs(all) do
    local affected = fresh[mod.name]
    for _, needed in ipairs(mod.uses) do
      affected = affected or fresh[needed]
    end
    if affected then sys.refresh(mod.slot) end
  end
  sys.settle()
  return deployed
end

---@param verb string
---@param deployed mw.Deployed
---@return string
function deploy.describe(verb, deployed)
  local half = deployed.generation > 1 and (deployed.client_changed and ", new client half" or ", same client half")
    or ""
  return ("%s %s: generation %d, build %s%s"):format(
    verb,
    deployed.name,
    deployed.generation,
    deployed.hash:sub(1, 8),
    half
  )
end

--- Runs a deploy and logs how it went. Raises if it failed.
---@param verb string
---@param gather fun(): table<string, mw.Snapshot>
---@return mw.Deployed[]
local function logged(verb, gather)
  local started = sys.clock()
  local ok, result = pcall(function() return apply(gather()) end)
  if not ok and verb ~= "loaded" then
    outbox.log("error", nil, ("not %s; the old version keeps running:\n%s"):format(verb, result))
  end
  if not ok then error(result, 0) end
  local pause_ms = (sys.clock() - started) * 1000
  for _, deployed in ipairs(result) do
    deployed.pause_ms = pause_ms
    outbox.log("info", nil, deploy.describe(verb, deployed), verb ~= "loaded" and "shown" or nil)
    for _, warning in ipairs(deployed.warnings) do
      outbox.log("warn", deployed.name, warning, "finding")
    end
  end
  return result
end

---@param names string[] none for every mod in the folder that is not client-only
---@param has_player boolean? a client-only mod that is named is then for that player
function deploy.load(names, has_player)
  logged("loaded", function()
    local fresh = {}
    for _, name in ipairs(names[1] and names or snapshot.list(deploy.dir)) do
      local found = read(name)
      fresh[name] = (names[1] and not has_player or found.manifest.side ~= "client") and found or nil
    end
    return fresh
  end)
end

---@param names string[] none for all
---@return mw.Deployed[]
function deploy.reload(names)
  for _, name in ipairs(names) do
    if not running.by_name[name] and sys.list(deploy.dir .. "/" .. name) then
      text.fail("%s is not running; restart the server to add a mod", name)
    end
    running.find(name)
  end
  return logged("reloaded", function()
    local fresh = {}
    for _, name in ipairs(names[1] and names or text.sorted_keys(running.by_name)) do
      fresh[name] = read(name)
    end
    return fresh
  end)
end

---@param name string
---@return mw.Deployed[]
function deploy.rollback(name)
  local previous = deploy.previous[running.find(name).name] or text.fail("%s has had only one version", name)
  return logged("rolled back", function() return { [name] = previous } end)
end

--- Reloads the mods that were edited since they were last read, so a rollback stays until the next edit.
--- Earlier edits that failed go along, since this one may be what they lacked.
function deploy.reload_edited()
  local edited = {}
  for _, mod in ipairs(running.list) do
    local before = on_disk[mod.name]
    pcall(read, mod.name)
    if on_disk[mod.name] ~= before then
      unapplied[mod.name] = on_disk[mod.name] ~= mod.snapshot.hash or nil
      edited[#edited + 1] = unapplied[mod.name] and mod.name
    end
  end
  local together = text.sorted_keys(unapplied)
  if edited[1] and not pcall(deploy.reload, together) and #together > #edited then pcall(deploy.reload, edited) end
end

--- Every folder in which an edit could appear.
---@return string[]
function deploy.folders()
  local all = { deploy.dir }
  for _, mod in ipairs(running.list) do
    local ok, _, folders = pcall(snapshot.walk, deploy.dir .. "/" .. mod.name)
    if ok then table.move(folders, 1, #folders, #all + 1, all) end
  end
  return all
end

return deploy
