--- The commands that look inside the running mods.
local columns = require "moonwire.shared.columns"
local errors = require "moonwire.node.server.ctl.commands.errors"
local profile = require "moonwire.node.server.ctl.commands.profile"
local rooms = require "moonwire.sys.rooms"
local text = require "moonwire.text"
local vms = require "moonwire.sys.vms"
local words = require "moonwire.node.server.ctl.commands.words"
local world = require "moonwire.sys.world"

local MAX_ROWS = 200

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
  local all, names = world.all(layout.id), { "id", "key" }
  for _, field in ipairs(layout.fields) do
    local is_shown = not (field.hidden or field.viewer or field.secret or field.name:find "^%$")
    names[#names + 1] = is_shown and field.name or nil
  end
  local room_column = rooms.is_any_placed(layout.id) and #names + 1
  if room_column then names[room_column] = text.word_set(table.concat(names, " ")).room and "$room" or "room" end
  rows[1] = { table.unpack(names) }
  for index = 1, math.min(#all, MAX_ROWS) do
    rows[index + 1], found[index] = {}, {}
    for column, name in ipairs(names) do
      local value = column == room_column and rooms.room_of(all[index]) or server.outbox:redact(all[index][name])
      rows[index + 1][column], found[index][name] = value == nil and "-" or text.cut(words.show(value), 40), value
    end
  end
  local rest = #all > MAX_ROWS and ("\nand %d more"):format(#all - MAX_ROWS) or ""
  return columns(rows) .. rest, { count = #all, entities = found }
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
    arguments = "[TYPE]",
    help = "how many there are of each type; or the first of one type",
    details = ("It lists up to %d, with their rooms if any is in one."):format(MAX_ROWS),
    run = list_entities,
  },
  {
    name = "eval",
    arguments = "MOD CODE...",
    help = "run Lua in a mod, as one transaction",
    acts = true,
    shows_script_data = true,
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
