--- The commands that look inside the running mods.
local columns = require "moonwire.shared.columns"
local errors = require "moonwire.node.server.ctl.commands.errors"
local profile = require "moonwire.node.server.ctl.commands.profile"
local rooms = require "moonwire.sys.rooms"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.text"
local vms = require "moonwire.sys.vms"
local words = require "moonwire.node.server.ctl.commands.words"
local world = require "moonwire.sys.world"

local MAX_ROWS, MAX_PAGES, MAX_ROOMS, MAX_SCANNED = 200, 100, 1000, 5000

---@type mw.CtlRun
local function eval(server, args)
  local results = table.pack(vms.call(server.running:find(args[1]).slot, "eval", table.concat(args, " ", 2)))
  local shown = {}
  for index = 1, results.n do
    shown[index] = words.show(results[index])
  end
  return results.n > 0 and table.concat(shown, "  ") or "done",
    { values = { table.unpack(results, 1, results.n) }, count = results.n }
end

---@param server mw.Server
---@return string text
---@return table data
local function count_entities(server)
  local rows, found = {}, {}
  for _, mod in ipairs(server.running.list) do
    for _, name in ipairs(text.sorted_keys(mod.schema.entities)) do
      found[#found + 1] = { type = mod.name .. "." .. name, count = world.count(mod.layout.tables[name].id) }
      rows[#found] = { found[#found].type, found[#found].count }
    end
  end
  return rows[1] and columns(rows) or "no mod has an entity type", { types = found }
end

---@type mw.CtlRun
local function list_entities(server, args)
  if not args[1] then return count_entities(server) end
  local rows, found = {}, {}
  local layout = server.running:declaration("tables", args[1])
  local page = (args[2] or "1"):find "^%d+$" and math.tointeger(tonumber(args[2] or 1)) or 0
  if page < 1 or page > MAX_PAGES then text.fail("a page is a number from 1 to %d", MAX_PAGES) end
  local count, skipped, names = world.count(layout.id), (page - 1) * MAX_ROWS, { "id", "key" }
  local all = table.move(world.select(layout.id, nil, skipped + MAX_ROWS), skipped + 1, skipped + MAX_ROWS, 1, {})
  for _, field in ipairs(layout.fields) do
    local is_shown = not (field.hidden or field.viewer or field.secret or field.name:find "^%$")
    names[#names + 1] = is_shown and field.name or nil
  end
  local room_column = rooms.is_any_placed(layout.id) and #names + 1
  if room_column then names[room_column] = text.word_set(table.concat(names, " ")).room and "$room" or "room" end
  rows[1] = { table.unpack(names) }
  for index = 1, #all do
    rows[index + 1], found[index] = {}, {}
    for column, name in ipairs(names) do
      local value = column == room_column and rooms.room_of(all[index]) or server.outbox:redact(all[index][name])
      rows[index + 1][column], found[index][name] = value == nil and "-" or text.cut(words.show(value), 40), value
    end
  end
  local rest = count > skipped + MAX_ROWS and ("\nand %d more"):format(count - skipped - MAX_ROWS) or ""
  return columns(rows) .. rest, { count = count, entities = found, shown = rows }
end

--- Finds the rooms that have players or entities. In a large world it looks at only the first entities of each type.
---@param server mw.Server
---@return any[] rooms by id
local function find_rooms(server)
  local by_id, subjects = {}, roster.players()
  for _, mod in ipairs(server.running.list) do
    for name in pairs(mod.schema.entities) do
      local id = mod.layout.tables[name].id
      local placed = rooms.is_any_placed(id) and world.select(id, nil, MAX_SCANNED) or {}
      table.move(placed, 1, #placed, #subjects + 1, subjects)
    end
  end
  for _, subject in ipairs(subjects) do
    local room = rooms.room_of(subject)
    if room then by_id[room.id] = room end
  end
  local found = text.sorted_keys(by_id)
  for index, id in ipairs(found) do
    found[index] = by_id[id]
  end
  return found
end

---@type mw.CtlRun
local function list_rooms(server)
  local rows, list, found = { { "ROOM", "KEY", "ENTITIES", "PLAYERS" } }, {}, find_rooms(server)
  for index, room in ipairs(table.move(found, 1, MAX_ROOMS, 1, {})) do
    local players = rooms.players(room)
    for place, player in ipairs(players) do
      players[place] = words.show(player)
    end
    list[index] =
      { id = room.id, name = tostring(room), key = room.key, entities = #rooms.contents(room), players = players }
    rows[index + 1] = { list[index].name, room.key or "-", list[index].entities, table.concat(players, ", ") }
  end
  local rest = #found > #list and ("\nand %d more"):format(#found - #list) or ""
  return list[1] and columns(rows) .. rest or "nothing is in a room", { rooms = list, count = #found }
end

---@type mw.CtlRun
local function trace(server, args)
  local mod, on = server.running:find(args[1]), words.on_or_off(args[2])
  server.running.traced[mod.name] = on
  vms.call(mod.slot, "trace", on)
  return ("tracing of %s is %s"):format(mod.name, on and "on; see the server's log" or "off"),
    { mod = mod.name, trace = on }
end

---@type mw.CtlGroup
return {
  title = "Looking inside mods",
  errors,
  profile,
  {
    name = "entities",
    arguments = "[TYPE] [PAGE]",
    help = "how many there are of each type; or those of one type",
    details = ("A page has %d, with their rooms if any is in one."):format(MAX_ROWS),
    run = list_entities,
  },
  {
    name = "occupants",
    help = "each room, with its players and how many entities it has",
    details = "A room without players is found only by the first 5,000 entities of a type.",
    run = list_rooms,
  },
  {
    name = "eval",
    arguments = "MOD CODE...",
    help = "run Lua in a mod, as one transaction",
    acts = true,
    shows_script_data = true,
    is_replayed = true,
    run = eval,
  },
  {
    name = "trace",
    arguments = "MOD on|off",
    help = "log each send, effect and drop of a mod",
    acts = true,
    run = trace,
  },
}
