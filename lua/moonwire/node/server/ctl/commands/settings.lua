--- The commands for the mods' settings, and for other switches.
local atomically = require "moonwire.node.base.atomically"
local columns = require "moonwire.shared.columns"
local lpeg = require "lpeg"
local roster = require "moonwire.sys.roster"
local source = require "moonwire.shared.schema.source"
local text = require "moonwire.text"
local words = require "moonwire.node.server.ctl.commands.words"

--- Reads what an operator typed as a value of a setting's type.
---@param server mw.Server
---@param of mw.Type
---@param word string
---@return any
local function read_value(server, of, word)
  if of.optional and word == "nil" then return nil end
  if of.kind == "string" or of.kind == "bytes" or of.kind == "enum" then return word end
  if of.kind == "player" then return roster.player(server.accounts:find(word).id) end
  if of.kind == "bool" and text.booleans[word:lower()] ~= nil then return text.booleans[word:lower()] end
  local file = source.new("the value", word)
  local value = (source.literal * lpeg.P(-1)):match(file.text, 1, file)
  if value == nil then return word end
  return value
end

---@type mw.CtlRun
local function list_settings(server)
  local rows, values = {}, {}
  for _, mod in ipairs(server.running.list) do
    for _, field in ipairs(mod.schema.settings) do
      local name = mod.name .. "." .. field.name
      values[name] = server.running:settings(mod.name)[field.name]
      rows[#rows + 1] = { name, words.show(values[name]) }
    end
  end
  return rows[1] and columns(rows) or "no mod has a setting", { settings = values }
end

---@type mw.CtlRun
local function set(server, args)
  local mod, name = args[1]:match "^(.*)%.(.*)$"
  if not mod then text.fail 'write the setting as MOD.NAME; "settings" lists them' end
  local types = {}
  for _, field in ipairs(server.running:find(mod).schema.settings) do
    types[field.name] = field.type
  end
  if not types[name] then text.fail('%s has no setting "%s"%s', mod, name, text.instead(name, types)) end
  local row = server.running:settings(mod)
  local value = read_value(server, types[name], args[2])
  atomically(function() row[name] = value end)
  local line = ("%s = %s"):format(args[1], words.show(row[name]))
  return line, { setting = args[1], value = row[name] }
end

---@type mw.CtlRun
local function peer_messages(server, args)
  local on = words.on_or_off(args[1])
  server.peers:switch(on)
  local remark = words.override_remark(server, "peer_messages")
  return "messages between clients are " .. (on and "passed on" or "refused") .. remark, { peer_messages = on }
end

---@type mw.CtlGroup
return {
  title = "Settings",
  { name = "settings", help = "every setting and its value", run = list_settings },
  {
    name = "set",
    arguments = "MOD.NAME VALUE",
    help = "change a setting",
    details = 'A table is written as in Lua: `"{ x = 1, y = 2 }"`.',
    acts = true,
    run = set,
  },
  {
    name = "peer_messages",
    arguments = "on|off",
    help = "pass messages between clients, or stop",
    details = "The choice is saved.",
    acts = true,
    run = peer_messages,
  },
}
