--- The operator's commands for who may play.
local access = require "moonwire.node.server.access"
local accounts = require "moonwire.node.server.accounts"
local bans = require "moonwire.node.server.bans"
local columns = require "moonwire.shared.columns"
local commands = require "moonwire.node.commands"
local control = require "moonwire.node.control"
local names = require "moonwire.shared.names"
local password = require "moonwire.node.server.password"
local running = require "moonwire.node.mods.running"
local sessions = require "moonwire.node.server.sessions"
local standing = require "moonwire.node.server.standing"
local text = require "moonwire.shared.text"
local verbs = require "moonwire.node.server.ctl.verbs"

local MAX_REASON_BYTES = 500

---@param args string[]
---@param from integer
---@return string
local function read_reason(args, from)
  local reason = table.concat(args, " ", from)
  if #reason > MAX_REASON_BYTES then text.fail("a reason has at most %d bytes", MAX_REASON_BYTES) end
  return reason
end

--- Somebody who has never joined is known only by their account.
---@param word string
---@return string key
---@return string name
local function find_account(word)
  local key = #word == 64 and word:find "^%x+$" and word:lower() or accounts.find(word).key
  return key, accounts.by_key[key] and accounts.by_key[key].name or key:sub(1, 8)
end

--- A script may ask for any role, so one that nothing declares is only pointed out.
---@param role string
---@return string? warning
local function warn_of_unused(role)
  local known = { admin = true }
  local function note(by)
    if by and by.name == "role" then known[by.args[1]] = true end
  end
  for _, mod in ipairs(running.list) do
    for _, message in pairs(mod.schema.messages) do
      note(message.by)
    end
  end
  for _, command in pairs(commands.collect(running.list)) do
    note(command.by)
  end
  if known[role] then return nil end
  local hint = text.hint(role, known)
  return ('no schema or command names the role "%s"%s'):format(
    role,
    hint ~= "" and hint or "; they name: " .. text.choices(known)
  )
end

for verb, held in pairs { grant = true, revoke = false } do
  verbs.act(verb .. " PLAYER ROLE", held and "give a player a role, such as admin" or "take a role away", function(args)
    local account, role = accounts.find(args[1]), args[2]
    if not role:match "^[%a_][%w_]*$" or #role > 32 then
      text.fail 'a role is one word of up to 32 letters, digits and "_"'
    end
    if not held and not account.roles[role] then
      text.fail('%s does not have the role "%s"; they have: %s', account.name, role, text.choices(account.roles))
    end
    standing.set_role(account, role, held)
    standing.on_change(
      "role",
      account.key .. role,
      { account = account.key, name = account.name, role = role, held = held }
    )
    local line = ("%s %s the role %s"):format(account.name, held and "has" or "no longer has", role)
    local warning = held and warn_of_unused(role) or nil
    local data = { id = account.id, name = account.name, roles = text.sorted_keys(account.roles), warning = warning }
    return warning and line .. "\nwarning: " .. warning or line, data
  end)
end

verbs.query("roles", "who has a role, online or not", function()
  local rows, holders = { { "ID", "NAME", "ROLES", "ACCOUNT" } }, {}
  for _, account in ipairs(accounts.by_id) do
    if next(account.roles) then
      local roles = text.sorted_keys(account.roles)
      holders[#holders + 1] = { id = account.id, name = account.name, account = account.key, roles = roles }
      rows[#rows + 1] = { "#" .. account.id, account.name, table.concat(roles, ","), account.key }
    end
  end
  return holders[1] and columns(rows) or "nobody has a role", { players = holders }
end)

verbs.act("release_name NAME", "let anyone take a name that belongs to a player", function(args)
  local ids, notes = {}, ""
  for index, claim in ipairs(accounts.release_name(args[1])) do
    ids[index] = claim.account
    for _, role in ipairs(text.sorted_keys(accounts.by_id[claim.account].roles)) do
      notes = ('%s\nthat account keeps its role; "revoke #%d %s" takes it away'):format(notes, claim.account, role)
    end
  end
  if not ids[1] then text.fail('nobody has the name "%s"', args[1]) end
  return ('"%s" is free; it was the name of #%s%s'):format(args[1], table.concat(ids, " and #"), notes),
    { name = args[1], ids = ids }
end)

verbs.act("kick PLAYER [REASON...]", "disconnect a player, who may come back", function(args)
  local account = accounts.find(args[1], true)
  sessions.drop(account.session or text.fail("%s is not online", account.name), "kicked", read_reason(args, 2))
  return "kicked " .. account.name, { id = account.id, name = account.name }
end)

---@param word string
---@return string target
---@return string name
local function find_target(word)
  local range = bans.read_range(word)
  local namesake = range and range == word and accounts.rival("", word)
  if namesake and not word:find "/" then
    text.fail('a player is called "%s"; write #%d for them, or %s/32 for the address', word, namesake.account, word)
  end
  if range then return range, range end
  return find_account(word)
end

verbs.act(
  "ban PLAYER|ADDRESS [DURATION] [REASON...]",
  "kick and keep out; for ever, or such as 12h",
  function(args, who)
    local target, name = find_target(args[1])
    -- A word that starts with a digit is meant as a duration, so that a slip is not taken for a reason and "for ever".
    local given = args[2] == "forever" or (args[2] or ""):find "^%-?%d" ~= nil
    local ends = given and verbs.end_of(args[2]) or nil
    if target == accounts.host_key then text.fail "the host cannot be banned" end
    local ban = { target = target, name = name, ends = ends, reason = read_reason(args, given and 3 or 2), by = who }
    local kicked = standing.ban(ban)
    standing.on_change("ban", target, { target = target, ban = ban })
    local line = ("banned %s %s"):format(name, ends and "until " .. verbs.date(ends) or "for ever")
    return line .. (kicked[1] and "; kicked " .. table.concat(kicked, ", ") or ""), { ban = ban, kicked = kicked }
  end
)

--- The list of bans shows each under the name that it had then, which may since have changed or never have been here.
---@param word string
---@return string target
---@return string name
local function find_banned(word)
  local found, targets = nil, {}
  for _, ban in ipairs(bans.list()) do
    if ban.target == word:lower() then return ban.target, ban.name end
    if names.match(word, ban.name) then
      found, targets[#targets + 1] = ban, ban.target
    end
  end
  if targets[2] then text.fail('several bans are of "%s"; name one of %s', word, table.concat(targets, ", ")) end
  if found then return found.target, found.name end
  return find_target(word)
end

verbs.act("unban PLAYER|ADDRESS", "lift a ban", function(args)
  local target, name = find_banned(args[1])
  if not bans.remove(target) then text.fail('%s is not banned; "bans" lists who is', name) end
  standing.on_change("ban", target, { target = target })
  return "unbanned " .. name, { target = target }
end)

verbs.query("bans", "the bans in force", function()
  local rows, list = { { "WHO", "UNTIL", "BY", "REASON", "ACCOUNT OR ADDRESS" } }, bans.list()
  for index, ban in ipairs(list) do
    rows[index + 1] = { ban.name, ban.ends and verbs.date(ban.ends) or "for ever", ban.by, ban.reason, ban.target }
  end
  return list[1] and columns(rows) or "nobody is banned", { bans = list }
end)

---@param key string
---@param value any
---@return string note
local function change(key, value)
  access.save(key, value)
  return access.overridden[key] and "; but a flag or the config file sets it too, and wins when it is next read" or ""
end

for verb, allowed in pairs { allow = true, disallow = false } do
  verbs.act(verb .. " PLAYER", allowed and "add to the allow list" or "take off the allow list", function(args)
    local key, name = find_account(args[1])
    if not allowed and access.configured[key] then text.fail("%s is allowed by the config file", name) end
    if not allowed and not access.allowed[key] then text.fail("%s is not on the allow list", name) end
    access.allow(key, allowed)
    local note = access.values.allow_list and "" or ', which is off; "allowlist on" enforces it'
    return ("%s is %s the allow list%s"):format(name, allowed and "on" or "no longer on", note), { account = key }
  end)
end

verbs.option("allowlist [on|off]", "admit only those on the allow list, or anyone; show it", function(args)
  local note, list, rows = args[1] and change("allow_list", verbs.on_or_off(args[1])) or "", {}, {}
  for index, key in ipairs(access.allow_list()) do
    list[index] = { account = key, name = accounts.by_key[key] and accounts.by_key[key].name }
    rows[index] = { key, list[index].name or "(has never joined)" }
  end
  local on = access.values.allow_list == true
  local head = ("the allow list is %s, and has %d%s"):format(on and "on" or "off", #list, note)
  return rows[1] and head .. "\n" .. columns(rows) or head, { on = on, allowed = list }
end)

verbs.option("name [NAME...]", "show or change the server's name", function(args)
  local note = args[1] and change("name", table.concat(args, " ")) or ""
  for _, session in ipairs(args[1] and sessions.all() or {}) do
    control.send(session.peer, "name", access.values.name)
  end
  return access.values.name .. note, { name = access.values.name }
end)

verbs.option("password [PASSWORD|off]", "set the password for joining, or remove it", function(args)
  local note = args[1] and change("password", args[1] ~= "off" and args[1] or "") or ""
  local needed = password.is_needed()
  return (needed and "joining needs a password" or "joining needs no password") .. note, { password = needed }
end)

verbs.option("cap [N]", "show or change the most players at once", function(args)
  local note = args[1] and change("max_players", args[1]:find "^%d+$" and tonumber(args[1]) or args[1]) or ""
  local cap, wanted = access.max_players(), access.values.max_players
  if cap < wanted then note = ("; %d after a restart%s"):format(wanted, note) end
  return ("at most %d players%s"):format(cap, note), { max_players = cap }
end)
