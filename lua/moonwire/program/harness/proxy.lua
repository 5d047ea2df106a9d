--- Proxies for a node's entities and players. Reading or writing a proxy's field calls into that node, so a spec always
--- sees the current value.
local core = require "moonwire.core"

local proxy = {}

---@type table<table, {node: mw.CoreNode, handle: userdata}>
local targets = setmetatable({}, { __mode = "k" })

local metatable = {}

--- Copies a value, passing each handle or proxy in it through `convert`.
---@param value any
---@param convert fun(value: any): any
---@param copies table<table, table> so that a cycle stays one, for the core to refuse
---@return any
local function map(value, convert, copies)
  if type(value) == "userdata" or targets[value] then return convert(value) end
  if type(value) ~= "table" then return value end
  if not copies[value] then
    copies[value] = getmetatable(value) == "vector" and setmetatable({}, debug.getmetatable(value)) or {}
    for key, part in pairs(value) do
      copies[value][map(key, convert, copies)] = map(part, convert, copies)
    end
  end
  return copies[value]
end

---@param node mw.CoreNode
---@param result any
---@return any
local function wrap(node, result)
  if type(result) ~= "table" and type(result) ~= "userdata" then return result end
  return map(result, function(handle)
    local view = setmetatable({}, metatable)
    targets[view] = { node = node, handle = handle }
    return view
  end, {})
end

--- Like `node:call`, but takes and returns proxies in place of handles.
---@param node mw.CoreNode
---@param name string
---@param ... any
---@return any result
function proxy.call(node, name, ...)
  if select("#", ...) == 0 then return wrap(node, node:call(name)) end
  local args = map(table.pack(...), function(value) return targets[value] and targets[value].handle or value end, {})
  return wrap(node, node:call(name, table.unpack(args, 1, args.n)))
end

---@param value any
---@return boolean
function proxy.is_view(value) return targets[value] ~= nil end

--- Makes the proxies of one node read from another, to which the game has moved.
---@param old mw.CoreNode
---@param new mw.CoreNode
function proxy.move(old, new)
  for _, target in pairs(targets) do
    if target.node == old then target.node = new end
  end
end

local PLAYER_FIELDS = { account = true, language = true }
local PLAYER_METHODS = { status = true, has_role = true }

function metatable.__index(view, field)
  local node, kind, id = targets[view].node, core.identify(targets[view].handle)
  if kind == "entity" and field == "despawn" then
    return function() proxy.call(node, "despawn", view) end
  end
  if kind == "player" and PLAYER_FIELDS[field] then return node:call("service", field, "", id) end
  if kind == "player" and PLAYER_METHODS[field] then
    return function(_, argument) return node:call("service", field, "", id, argument) end
  end
  return proxy.call(node, "read", view, field)
end

function metatable.__newindex(view, field, value) proxy.call(targets[view].node, "write", view, field, value) end

--- Two proxies are equal if they stand for the same entity or player, even on different nodes.
function metatable.__eq(a, b) return targets[a] and targets[b] and targets[a].handle == targets[b].handle end

function metatable.__tostring(view) return ("%s #%d"):format(core.identify(targets[view].handle)) end

return proxy
