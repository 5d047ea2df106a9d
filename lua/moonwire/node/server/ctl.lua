--- The operator's commands. Each returns a text for people and a table for `--json`, or raises.
local accounts = require "moonwire.node.server.accounts"
local chat = require "moonwire.node.server.chat"
local commands = require "moonwire.node.commands"
local deploy = require "moonwire.node.server.deploy"
local inspect = require "moonwire.node.inspect"
local lpeg = require "lpeg"
local outbox = require "moonwire.node.outbox"
local relay = require "moonwire.node.server.relay"
local running = require "moonwire.mod.running"
local saving = require "moonwire.node.server.saving"
local sessions = require "moonwire.node.server.sessions"
local source = require "moonwire.schema.source"
local sys = require "moonwire.sys"
local text = require "moonwire.text"

local ctl = {
  facts = { ticks = 0, skipped_ticks = 0 }, ---@type table<string, any> what `status` reports besides
}

---@class mw.Verb
---@field usage string
---@field help string
---@field least integer arguments
---@field most number
---@field run fun(args: string[]): string, table

---@type table<string, mw.Verb>
local verbs = {}

---@param usage string
---@param help string
---@param run fun(args: string[]): string, table
local function define(usage, help, run)
  local _, least = usage:gsub("%b[]", ""):gsub(" %a", "")
  local _, most = usage:gsub(" ", "")
  verbs[usage:match "^%S+"] =
    { usage = usage, help = help, least = least, most = usage:find "%.%.%." and math.huge or most, run = run }
end

---@param rows any[][]
---@return string
local function columns(rows)
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for index, cell in ipairs(row) do
      row[index] = text.clean(tostring(cell))
      widths[index] = math.max(widths[index] or 0, utf8.len(row[index]) --[[@as integer]])
    end
  end
  for number, row in ipairs(rows) do
    for index = 1, #row - 1 do
      row[index] = row[index] .. (" "):rep(widths[index] - utf8.len(row[index]))
    end
    lines[number] = table.concat(row, "  ")
  end
  return table.concat(lines, "\n")
end

---@param map table<string, any>
---@return string
local function pairs_text(map)
  local parts = text.sorted_keys(map)
  for index, key in ipairs(parts) do
    parts[index] = key .. "=" .. map[key]
  end
  return parts[1] and table.concat(parts, " ") or "-"
end

define("status", "uptime, players, traffic and refusals", function()
  local traffic = sys.traffic()
  local data = {
    uptime_s = math.floor(sys.realtime()),
    tick_hz = running.tick_hz,
    players = sessions.count,
    max_players = sessions.max_players,
    mods = #running.list,
    joins = sessions.counters.joins,
    leaves = sessions.counters.leaves,
    handshakes = traffic.handshakes,
    ignored_connects = traffic.ignored,
    bytes_in = traffic.bytes_in,
    bytes_out = traffic.bytes_out,
    datagrams_in = traffic.datagrams_in,
    datagrams_out = traffic.datagrams_out,
    datagram_bytes_out = traffic.datagram_bytes_out,
    samples = traffic.samples,
    late_ticks = traffic.late_ticks,
    protocol = traffic.protocol,
    refusals = sessions.refusals,
  }
  for key, value in pairs(ctl.facts) do
    data[key] = value
  end
  local rows = {}
  for index, key in ipairs(text.sorted_keys(data)) do
    rows[index] = { key, key == "refusals" and pairs_text(sessions.refusals) or data[key] }
  end
  return columns(rows), data
end)

define("players", "who is online, and the state of their mods", function()
  local rows, players = { { "ID", "NAME", "PING", "ADDRESS", "ACCOUNT", "ROLES", "MODS" } }, {}
  for index, session in ipairs(sessions.all()) do
    local account, mods = session.account, {}
    for name, copy in pairs(session.copies) do
      mods[name] = copy.status
    end
    local ping, roles = select(4, sys.player_facts(sys.player(account.id))), text.sorted_keys(account.roles)
    players[index] = {
      id = account.id,
      name = account.name,
      account = account.key,
      address = session.address,
      ping = ping,
      roles = roles,
      mod_status = mods,
      hello_asks = session.asks,
    }
    local role_names = roles[1] and table.concat(roles, ",") or "-"
    rows[index + 1] = {
      "#" .. account.id,
      account.name,
      ping .. " ms",
      session.address,
      account.key:sub(1, 8),
      role_names,
      pairs_text(mods),
    }
  end
  return players[1] and columns(rows) or "nobody is online", { players = players }
end)

define("mods", "what is running", function()
  local rows, mods = { { "NAME", "VERSION", "GENERATION", "BUILD", "CLIENT", "MEMORY", "ERRORS", "SWITCHED OFF" } }, {}
  for index, mod in ipairs(running.list) do
    local snapshot, memory, errors = mod.snapshot, sys.vm_memory(mod.slot), outbox.faults[mod.name] or 0
    local version, hash, client_hash = snapshot.manifest.version, snapshot.hash, snapshot.client_hash
    local off = sys.call(mod.slot, "switched_off")
    mods[index] = {
      switched_off = off,
      name = mod.name,
      version = version,
      generation = mod.number,
      hash = hash,
      client_hash = client_hash,
      memory_bytes = memory,
      errors = errors,
    }
    rows[index + 1] = {
      mod.name,
      version,
      mod.number,
      hash:sub(1, 8),
      client_hash:sub(1, 8),
      memory // 1024 .. " KiB",
      errors,
      off[1] and table.concat(off, "; ") or "-",
    }
  end
  return mods[1] and columns(rows) or "no mods are running", { mods = mods }
end)

---@param verb string
---@param deployed mw.Deployed[]
local function report(verb, deployed)
  local lines = {}
  for index, mod in ipairs(deployed) do
    lines[index] = table.concat({ deploy.describe(verb, mod), table.unpack(mod.warnings) }, "\n  warning: ")
  end
  return lines[1] and table.concat(lines, "\n") or "no mods are running", { mods = deployed }
end

define(
  "reload [MOD...]",
  "reload these mods together, or all",
  function(args) return report("reloaded", deploy.reload(args)) end
)

define(
  "rollback MOD",
  "go back to the version before",
  function(args) return report("rolled back", deploy.rollback(args[1])) end
)

--- A value as the operator would type it.
---@param value any
---@return string
local function show(value)
  if type(value) ~= "table" then
    return sys.type(value) == "player" and select(2, sys.player_facts(value)) or tostring(value)
  end
  local parts = {}
  for key, part in pairs(value) do
    parts[#parts + 1] = (type(key) == "string" and key .. " = " or "")
      .. (type(part) == "string" and "%q" or "%s"):format(show(part))
  end
  return "{ " .. table.concat(parts, ", ") .. " }"
end

---@param of mw.Type
---@param word string
---@return any
local function read_value(of, word)
  if of.optional and word == "nil" then return nil end
  if of.kind == "string" or of.kind == "bytes" or of.kind == "enum" then return word end
  if of.kind == "player" then return sys.player(accounts.find(word).id) end
  if of.kind == "bool" and text.booleans[word:lower()] ~= nil then return text.booleans[word:lower()] end
  local file = source.new("the value", word)
  local value = (source.literal * lpeg.P(-1)):match(file.text, 1, file)
  if value == nil then return word end
  return value
end

define("settings", "every setting and its value", function()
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

define("set MOD.NAME VALUE", "change a setting", function(args)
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
  outbox.log("info", nil, "set " .. line)
  return line, { setting = args[1], value = row[name] }
end)

for verb, held in pairs { grant = true, revoke = false } do
  define(verb .. " PLAYER ROLE", held and "give a player a role, such as admin" or "take a role away", function(args)
    local account, role = accounts.find(args[1]), args[2]
    if not role:match "^[%a_][%w_]*$" or #role > 32 then
      text.fail 'a role is one word of up to 32 letters, digits and "_"'
    end
    if not held and not account.roles[role] then
      text.fail('%s does not have the role "%s"; they have: %s', account.name, role, text.choices(account.roles))
    end
    account.roles[role] = held or nil
    accounts.save(account)
    for _, mod in ipairs(running.list) do
      sys.refresh(mod.slot, sys.player(account.id))
    end
    local line = ("%s %s the role %s"):format(account.name, held and "has" or "no longer has", role)
    outbox.log("info", nil, line)
    return line, { id = account.id, name = account.name, roles = text.sorted_keys(account.roles) }
  end)
end

define("trace MOD on|off", "log each send, effect and drop of a mod", function(args)
  local mod, on = running.find(args[1]), text.booleans[args[2]:lower()]
  if on == nil then text.fail "usage: trace MOD on|off" end
  running.traced[mod.name] = on
  sys.call(mod.slot, "trace", on)
  return ("tracing of %s is %s"):format(mod.name, on and "on; see the server's log" or "off"),
    { mod = mod.name, trace = on }
end)

define("relay on|off", "pass messages between clients, or stop", function(args)
  local on = text.booleans[args[1]:lower()]
  if on == nil then text.fail "usage: relay on|off" end
  relay.switch(on == true)
  return "messages between clients are " .. (on and "passed on" or "refused"), { relay = on }
end)

require "moonwire.node.server.ctl_inspect"(define, columns, show)
require "moonwire.node.server.ctl_saving"(define)

define("help", "this list", function()
  local rows = {}
  for index, name in ipairs(text.sorted_keys(verbs)) do
    rows[index] = { verbs[name].usage, verbs[name].help }
  end
  local lines = commands.help(function() return true end)
  local all = columns(rows) .. (lines[1] and "\n\nThe mods' commands:\n" .. table.concat(lines, "\n") or "")
  return all, { text = all }
end)

---@param words string[]
---@return string text
---@return table data
local function run(words)
  local name, args = words[1] or "help", { table.unpack(words, 2) }
  local verb = verbs[name]
  if verb and (#args < verb.least or #args > verb.most) then text.fail("usage: %s", verb.usage) end
  if verb then return verb.run(args) end

  for index, word in ipairs(args) do
    if word == "" or word:find "%s" then args[index] = '"' .. word .. '"' end
  end
  local command, rest = commands.split(("/%s %s"):format(name:gsub("^/", ""), table.concat(args, " ")))
  local answer = chat.operate(command, rest)
    or text.fail('unknown command "%s"%s', name, (text.hint(name, verbs):gsub("^$", '; "help" lists them')))
  return answer, { text = answer }
end

---@param words string[]
---@return {ok: boolean, text: string, data: table}
function ctl.run(words)
  local ok, message, data = pcall(run, words)
  if not saving.commit() then return { ok = false, text = saving.failure, data = { error = saving.failure } } end
  return { ok = ok, text = message, data = data or { error = message } }
end

return ctl
