--- The changes of the entity types that a game watches. Between two polls an entity's changes merge, so nothing is
--- dropped however long the game does not look, and no more is kept than the world holds.
local inspect = require "moonwire.node.inspect"
local outbox = require "moonwire.node.outbox"
local running = require "moonwire.mod.running"
local sys = require "moonwire.sys"
local text = require "moonwire.text"

local watching = {}

---@class mw.News
---@field type string
---@field place integer in the order of their first changes
---@field gone {local_id: integer?}? the game knows of an entity by this id that is no more
---@field born boolean?
---@field fields table<string, true>

local names = {} ---@type table<integer, string> by table id, as the game wrote it
local unresolved = {} ---@type table<string, true>
local news, count = {}, 0 ---@type table<integer, mw.News>, integer

---@param id integer a table's
---@param change "spawn"|"change"|"despawn"
---@param entity any
---@param field string?
function watching.notice(id, change, entity, field)
  count = count + 1
  local item = news[entity.id] or { type = names[id], place = count, fields = {} }
  if change == "change" then item.fields[field or ""] = true end
  if change == "despawn" and not item.born then item.gone = { local_id = sys.local_id(entity) } end
  if change ~= "change" then item.born = change == "spawn" end
  news[entity.id] = (change ~= "despawn" or item.gone) and item or nil
  sys.set_notices(true)
end

---@param name string
local function start(name)
  local id = inspect.find("tables", name).id
  unresolved[name] = nil
  if names[id] then return end
  names[id] = name
  sys.observe(id)
  for _, entity in ipairs(sys.all(id)) do
    watching.notice(id, "spawn", entity)
  end
end

---@param name string
---@param is_loaded boolean if not, the type may yet come
function watching.add(name, is_loaded)
  if is_loaded then return start(name) end
  unresolved[name] = true
  pcall(start, name)
end

function running.on_swap()
  for name in pairs(unresolved) do
    pcall(start, name)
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
      and { type = "despawn", entity = sys.entity(id), of = item.type, local_id = item.gone.local_id }
  end
  for _, id in ipairs(ids) do
    local item, entity = news[id], sys.entity(id)
    local fields, changed = sys.fields(entity), not item.born and text.sorted_keys(item.fields) or nil
    local type, local_id = item.born and "spawn" or "change", sys.local_id(entity)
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
  sys.set_notices(false)
  return events
end

return watching
