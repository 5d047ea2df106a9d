--- Collects changes to the entity types that a game watches through the C API. An entity's changes merge between two
--- polls, so none is dropped however seldom the game polls, and no more is kept than the world holds.
local embedder = require "moonwire.sys.embedder"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.text"
local world = require "moonwire.sys.world"

---@class mw.PendingChange what has happened to one entity since the last poll
---@field type string
---@field place integer orders the entities by their first change
---@field gone {local_id: integer?}? an entity that the game knew by this id has despawned
---@field spawned boolean?
---@field fields table<string, true> those that changed

---@class mw.EntityWatcher
---@field outbox mw.Outbox
---@field running mw.Running
---@field names table<integer, string> by table id: the type's name, as the game wrote it
---@field layouts table<integer, any> by table id: the layout that the game last heard of
---@field alive table<integer, table<integer, true>> by table id: the entities that the game has been told of
---@field unresolved table<string, true> watched types that no running mod declares yet
---@field pending table<integer, mw.PendingChange> by entity id
---@field count integer of all changes so far
local Watcher = {}
Watcher.__index = Watcher

---@param node mw.Node
---@return mw.EntityWatcher
function Watcher.new(node)
  return setmetatable({
    outbox = node.outbox,
    running = node.running,
    names = {},
    layouts = {},
    alive = {},
    unresolved = {},
    pending = {},
    count = 0,
  }, Watcher)
end

--- Records one change. The core calls it for each table that is observed.
---@param id integer a table's
---@param change "spawn"|"change"|"despawn"
---@param entity any
---@param field string?
function Watcher:notice(id, change, entity, field)
  if not self.names[id] then return end -- it is no longer watched
  self.count = self.count + 1
  self.alive[id][entity.id] = change ~= "despawn" or nil
  local item = self.pending[entity.id] or { type = self.names[id], place = self.count, fields = {} }
  if change == "change" then item.fields[field or ""] = true end
  if change == "despawn" and not item.spawned then item.gone = { local_id = sync.local_id(entity) } end
  if change ~= "change" then item.spawned = change == "spawn" end
  self.pending[entity.id] = (change ~= "despawn" or item.gone) and item or nil
  embedder.set_notices(true)
end

--- Reports the effects of a new layout, which can hide a type, bring it back or add fields without firing any change.
---@param self mw.EntityWatcher
---@param layout mw.TableLayout
local function follow(self, layout)
  local id = layout.id
  if not self.names[id] or self.layouts[id] == layout.type then return end
  self.layouts[id] = layout.type
  for _, known in ipairs(text.sorted_keys(self.alive[id])) do
    if not world.entity(known).exists then self:notice(id, "despawn", world.entity(known)) end
  end
  for _, entity in ipairs(world.all(id)) do
    if not self.alive[id][entity.id] then self:notice(id, "spawn", entity) end
    for field in pairs(world.fields(entity) or {}) do
      self:notice(id, "change", entity, field)
    end
  end
end

---@param self mw.EntityWatcher
---@param name string
local function start(self, name)
  local layout = self.running:declaration("tables", name)
  self.unresolved[name] = nil
  if self.names[layout.id] then return end
  self.names[layout.id], self.alive[layout.id] = name, {}
  world.observe(layout.id)
  follow(self, layout)
end

--- Starts watching a type. An unknown one raises, unless the mod that declares it may still be loaded.
---@param name string
---@param is_loaded boolean the node has all its mods
function Watcher:add(name, is_loaded)
  local mod = name:match "^(.*)%."
  if is_loaded and (not mod or self.running.by_name[mod]) then return start(self, name) end
  self.unresolved[name] = true
  pcall(start, self, name)
end

--- Stops watching a type, under whichever name it was asked for.
---@param name string
function Watcher:remove(name)
  self.unresolved[name] = nil
  local is_known, layout = pcall(self.running.declaration, self.running, "tables", name)
  for id, watched in pairs(self.names) do
    if watched == name or is_known and id == layout.id then
      self.names[id], self.alive[id], self.layouts[id] = nil, nil, nil
      for entity, item in pairs(self.pending) do
        if item.type == watched then self.pending[entity] = nil end
      end
    end
  end
end

--- Reports every watched entity as gone, since the game is changing to another connection.
---@return string[] names of the watched types
function Watcher:withdraw()
  local names = text.sorted_keys(self.unresolved)
  for _, id in ipairs(text.sorted_keys(self.names)) do
    table.insert(names, self.names[id])
    for _, known in ipairs(text.sorted_keys(self.alive[id])) do
      self:notice(id, "despawn", world.entity(known))
    end
  end
  return names
end

--- Catches up with new generations, after a swap.
function Watcher:follow_swap()
  for name in pairs(self.unresolved) do
    pcall(start, self, name)
  end
  for _, mod in ipairs(next(self.names) and self.running.list or {}) do
    for _, layout in pairs(mod.layout.tables) do
      follow(self, layout)
    end
  end
end

--- Warns of watched types that are still unknown, once the node has all its mods.
function Watcher:check()
  for name in pairs(self.unresolved) do
    local ok, problem = pcall(start, self, name)
    if not ok then self.outbox:log("warn", nil, "cannot watch: " .. problem) end
  end
end

--- Takes the changes as events. Despawns come first, since a new entity may want the local id of one.
---@return table[] events
function Watcher:drain()
  local ids, events = {}, {}
  for id in pairs(self.pending) do
    ids[#ids + 1] = id
  end
  table.sort(ids, function(a, b) return self.pending[a].place < self.pending[b].place end)
  for _, id in ipairs(ids) do
    local item = self.pending[id]
    events[#events + 1] = item.gone
      and { type = "despawn", entity = world.entity(id), of = item.type, local_id = item.gone.local_id }
  end
  for _, id in ipairs(ids) do
    local item, entity = self.pending[id], world.entity(id)
    local is_here = entity.exists and (item.spawned or not item.gone) -- one that was withdrawn still exists
    local fields = is_here and world.fields(entity) or nil
    local changed = not item.spawned and text.sorted_keys(item.fields) or nil
    local type, local_id = item.spawned and "spawn" or "change", sync.local_id(entity)
    events[#events + 1] = fields
      and {
        type = type,
        entity = entity,
        of = item.type,
        key = entity.key,
        local_id = local_id,
        fields = fields,
        changed = changed,
      }
  end
  self.pending = {}
  embedder.set_notices(false)
  return events
end

return Watcher
