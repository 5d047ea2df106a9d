--- The operator's commands for the mods' settings, and other switches.
local accounts = require "moonwire.node.server.accounts"
local columns = require "moonwire.shared.columns"
local database = require "moonwire.node.store.database"
local inspect = require "moonwire.node.inspect"
local lpeg = require "lpeg"
local peers = require "moonwire.node.server.peers"
local roster = require "moonwire.sys.roster"
local running = require "moonwire.node.mods.running"
local source = require "moonwire.shared.schema.source"
local text = require "moonwire.shared.text"
local verbs = require "moonwire.node.server.ctl.verbs"
local vms = require "moonwire.sys.vms"

local show = verbs.show

---@param of mw.Type
---@param word string
---@return any
local function read_value(of, word)
  if of.optional and word == "nil" then return nil end
  if of.kind == "string" or of.kind == "bytes" or of.kind == "enum" then return word end
  if of.kind == "player" then return roster.player(accounts.find(word).id) end
  if of.kind == "bool" and text.booleans[word:lower()] ~= nil then return text.booleans[word:lower()] end
  local file = source.new("the value", word)
  local value = (source.literal * lpeg.P(-1)):match(file.text, 1, file)
  if value == nil then return word end
  return value
end

verbs.query("settings", "every setting and its value", function()
  local rows, values = {}, {}
  for _, mod in ipairs(running.list) do
    for _, field in ipairs(mod.schema.settings) do
      local name = mod.name .. "." .. field.name
      values[name] = inspect.settings(mod.name)[field.name]
      rows[#rows + 1] = { name, show(values[name]) }
    end
  end
  return rows[1] and columns(rows) or "no mod has a setting", { settings = values }
end)

verbs.act("set MOD.NAME VALUE", "change a setting", function(args)
  local mod, name = args[1]:match "^(.*)%.(.*)$"
  if not mod then text.fail 'write the setting as MOD.NAME; "settings" lists them' end
  local types = {}
  for _, field in ipairs(running.find(mod).schema.settings) do
    types[field.name] = field.type
  end
  if not types[name] then text.fail('%s has no setting "%s"%s', mod, name, text.instead(name, types)) end
  local row = inspect.settings(mod)
  inspect.entries.write(row, name, read_value(types[name], args[2]))
  local line = ("%s = %s"):format(args[1], show(row[name]))
  return line, { setting = args[1], value = row[name] }
end)

verbs.act("trace MOD on|off", "log each send, effect and drop of a mod", function(args)
  local mod, on = running.find(args[1]), verbs.on_or_off(args[2])
  running.traced[mod.name] = on
  vms.call(mod.slot, "trace", on)
  return ("tracing of %s is %s"):format(mod.name, on and "on; see the server's log" or "off"),
    { mod = mod.name, trace = on }
end)

verbs.act("peer_messages on|off", "pass messages between clients, or stop", function(args)
  local on = verbs.on_or_off(args[1])
  peers.switch(on)
  database.set_fact("peer_messages", on)
  return "messages between clients are " .. (on and "passed on" or "refused"), { peer_messages = on }
end)
