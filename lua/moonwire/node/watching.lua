--- The changes of the entity types that a game watches. Between two polls an entity's changes merge, so nothing is
--- dropped however long the game does not look, and no more is kept than the world holds.
local embedder = require "moonwire.sys.embedder"
local inspect = require "moonwire.node.inspect"
local outbox = require "moonwire.node.outbox"
local running = require "moonwire.node.mods.running"
local sync = require "moonwire.sys.sync"
local text = require "moonwire.shared.text"
local world = require "moonwire.sys.world"

local watching = {}

---@class mw.News
---@field type string
---@field place integer in the order of their first changes
---@field gone {local_id: integer?}? the game knows of an entity by this id that is no more
---@field born boolean?
---@field fields table<string, true>

local names = {} ---@type table<integer, string> by table id, as the game wrote it
local layouts = {} ---@type table<integer, any> likewise, as the game last heard of it
local alive = {} ---@type table<integer, table<integer, true>> likewise, those spawned and not despawned
local unresolved = {} ---@type table<string, true>
local news, count = {}, 0 ---@type table<integer, mw.News>, integer

---@param id integer a table's
---@param change "spawn"|"change"|"despawn"
---@param entity any
---@param field string?
function watching.notice(id, change, entity, field)
  count = count + 1
  alive[id][entity.id] = change ~= "despawn" or nil
  local item = news[entity.id] or { type = names[id], place = count, fields = {} }
  if change == "change" then item.fields[field or ""] = true end
  if change == "despawn" and not item.born then item.gone = { local_id = sync.local_id(entity) } end
  if change ~= "change" then item.born = change == "spawn" end
  news[entity.id] = (change ~= "despawn" or item.gone) and item or nil
  embedder.set_notices(true)
end

--- A change of layout tells no listener, though it can hide a type, bring it back, or give it fields.
---@param layout mw.TableLayout
local function follow(layout)
  local id = layout.id
  if not names[id] or layouts[id] == layout.type then return end
  layouts[id] = layout.type
  for _, known in ipairs(text.sorted_keys(alive[id])) do
    if not world.entity(known).exists then watching.notice(id, "despawn", world.entity(known)) end
  end
  for _, entity in ipairs(world.all(id)) do
    if not alive[id][entity.id] then watching.notice(id, "spawn", entity) end
    for field in pairs(world.fields(entity) or {}) do
      watching.notice(id, "change", entity, field)
    end
  end
end

---@param name string
local function start(name)
  local layout = inspect.find("tables", name)
  unresolved[name] = nil
  if names[layout.id] then return end
  names[layout.id], alive[layout.id] = name, {}
  world.observe(layout.id)
  follow(layout)
end

---@param name string
---@param is_loaded boolean if not, the type may yet come; and so may one of a mod that is named and not running
function watching.add(name, is_loaded)
  local mod = name:match "^(.*)%."
  if is_loaded and (not mod or running.by_name[mod]) then return start(name) end
  unresolved[name] = true
  pcall(start, name)
end

function running.on_swap()
  for name in pairs(unresolved) do
    pcall(start, name)
  end
  for _, mod in ipairs(next(names) and running.list or {}) do
    for _, layout in pairs(mod.layout.tables) do
      follow(layout)
    end
  end
end

--- Once all the mods are there.
function watching.check()
  for name in pairs(unresolved) do
    local ok, problem = pcall(start, name)
    if not ok then outbox.log("warn", nil, "cannot watch: " .. problem) end
  end
end

--- Despawns come first, since a newcomer may want the local id of one.
---@return table[] events
function watching.drain()
  local ids, events = {}, {}
  for id in pairs(news) do
    ids[#ids + 1] = id
  end
  table.sort(ids, function(a, b) return news[a].place < news[b].place end)
  for _, id in ipairs(ids) do
    local item = news[id]
    events[#events + 1] = item.gone
      and { type = "despawn", entity = world.entity(id), of = item.type, local_id = item.gone.local_id }
  end
  for _, id in ipairs(ids) do
    local item, entity = news[id], world.entity(id)
    local fields, changed =
      entity.exists and world.fields(entity) or nil, not item.born and text.sorted_keys(item.fields) or nil
    local type, local_id = item.born and "spawn" or "change", sync.local_id(entity)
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
  news = {}
  embedder.set_notices(false)
  return events
end

return watching
