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

---@param server mw.Server
---@param mod string
---@param field mw.Field
---@return boolean
local function is_secret_set(server, mod, field)
  return server.secrets:get(mod, field, server.running:settings(mod)[field.name]) ~= ""
end

---@param is_set boolean
---@return string
local function show_secret(is_set) return is_set and "(secret, set)" or "(secret, not set)" end

--- Describes a setting's type, so that the dashboard can choose a control for it.
---@param name string
---@param field mw.Field
---@param shown string its value, as `set` takes it
---@return table
local function describe(name, field, shown)
  local of = field.type --[[@as mw.Type]]
  local result = { name = name, shown = shown, kind = of.kind, optional = of.optional, is_secret = field.secret }
  result.low, result.high, result.step, result.size = of.low, of.high, of.step, of.size
  for index, choice in ipairs(of.kind == "enum" and of.fields or {}) do
    result.choices = result.choices or {}
    result.choices[index] = choice.name
  end
  return result
end

---@type mw.CtlRun
local function list_settings(server)
  local rows, values, declared, secrets = {}, {}, {}, nil
  for _, mod in ipairs(server.running.list) do
    for _, field in ipairs(mod.schema.settings) do
      local name = mod.name .. "." .. field.name
      if field.secret then
        secrets = secrets or {}
        secrets[name] = is_secret_set(server, mod.name, field)
      else
        values[name] = server.running:settings(mod.name)[field.name]
      end
      rows[#rows + 1] = { name, field.secret and show_secret(assert(secrets)[name]) or words.show(values[name]) }
      declared[#rows] = describe(name, field, rows[#rows][2])
    end
  end
  return rows[1] and columns(rows) or "no mod has a setting",
    { settings = values, secrets = secrets, declared = declared }
end

--- Finds a setting's declaration, or raises.
---@param server mw.Server
---@param word string "MOD.NAME"
---@return mw.Field field
---@return string mod
local function find_setting(server, word)
  local mod, name = word:match "^(.*)%.(.*)$"
  if not mod then text.fail 'write the setting as MOD.NAME; "settings" lists them' end
  local fields = {}
  for _, field in ipairs(server.running:find(mod).schema.settings) do
    fields[field.name] = field
  end
  return fields[name] or text.fail('%s has no setting "%s"%s', mod, name, text.instead(name, fields)), mod
end

--- The value stays out of the log unless the setting is known not to be secret, since its name may be mistyped.
---@param server mw.Server
---@param args string[]
---@return boolean
local function hides_value(server, args)
  local is_found, field = pcall(find_setting, server, args[1])
  return not is_found or field.secret == true
end

---@type mw.CtlRun
local function set(server, args)
  local field, mod = find_setting(server, args[1])
  local name = field.name
  if field.secret then
    server.secrets:set(server.running:find(mod), field, read_value(server, field.type, args[2]) or "")
    local is_set = is_secret_set(server, mod, field)
    return ("%s = %s"):format(args[1], show_secret(is_set)), { setting = args[1], secret = is_set }
  end
  local row = server.running:settings(mod)
  local value = read_value(server, field.type, args[2])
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
  { name = "settings", help = "every setting and its value", shows_script_data = true, run = list_settings },
  {
    name = "set",
    arguments = "MOD.NAME VALUE",
    help = "change a setting",
    details = 'A table is written as in Lua: `"{ x = 1, y = 2 }"`. For a [secret](../guide/web-requests.md#secrets), '
      .. "the value `-` makes `moonwire ctl` read it from standard input.",
    hides_value = hides_value,
    is_replayed = true,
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
