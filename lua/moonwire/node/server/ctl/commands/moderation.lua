--- The commands for roles, names, kicks and bans.
local accounts = require "moonwire.node.server.ctl.commands.accounts"
local address = require "moonwire.shared.address"
local columns = require "moonwire.shared.columns"
local names = require "moonwire.shared.names"
local text = require "moonwire.text"
local words = require "moonwire.node.server.ctl.commands.words"

local MAX_REASON_BYTES = 500

---@param args string[]
---@param from integer
---@return string
local function read_reason(args, from)
  local reason = table.concat(args, " ", from)
  if #reason > MAX_REASON_BYTES then text.fail("a reason has at most %d bytes", MAX_REASON_BYTES) end
  return reason
end

--- Tells the rest of the fleet, if there is one, of a ban or a role.
---@param server mw.Server
---@param kind "ban"|"role"
---@param subject string
---@param rule table
local function share(server, kind, subject, rule)
  if server.member then server.member:share(kind, subject, rule) end
end

--- Warns of a role that no schema or command names. It is not refused, since a script can ask for any role.
---@param server mw.Server
---@param role string
---@return string? warning
local function warn_of_unused(server, role)
  local known = { admin = true }
  local function add_role(by)
    if by and by.name == "role" then known[by.args[1]] = true end
  end
  for _, mod in ipairs(server.running.list) do
    for _, message in pairs(mod.schema.messages) do
      add_role(message.by)
    end
  end
  for _, command in pairs(server.commands:collect()) do
    add_role(command.by)
  end
  if known[role] then return nil end
  local hint = text.hint(role, known)
  return ('no schema or command names the role "%s"%s'):format(
    role,
    hint ~= "" and hint or "; they name: " .. text.choices(known)
  )
end

---@param server mw.Server
---@param args string[]
---@param held boolean
---@return string text
---@return table data
local function set_role(server, args, held)
  local account, role = server.accounts:find(args[1]), args[2]
  if not role:match "^[%a_][%w_]*$" or #role > 32 then
    text.fail 'a role is one word of up to 32 letters, digits and "_"'
  end
  if not held and not account.roles[role] then
    text.fail('%s does not have the role "%s"; they have: %s', account.name, role, text.choices(account.roles))
  end
  server.moderation:set_role(account, role, held)
  share(server, "role", account.key .. role, { account = account.key, name = account.name, role = role, held = held })
  local line = ("%s %s the role %s"):format(account.name, held and "has" or "no longer has", role)
  local warning = held and warn_of_unused(server, role) or nil
  local data = { id = account.id, name = account.name, roles = text.sorted_keys(account.roles), warning = warning }
  return warning and line .. "\nwarning: " .. warning or line, data
end

---@type mw.CtlRun
local function list_roles(server, _, _, flags)
  local rows, holders = { { "ID", "NAME", "ROLES", "ACCOUNT" } }, {}
  local listed, more = words.list_some(flags, function(limit) return server.accounts:with_roles(limit) end)
  for index, account in ipairs(listed) do
    local roles = text.sorted_keys(account.roles)
    holders[index] = { id = account.id, name = account.name, account = account.key, roles = roles }
    rows[index + 1] = { "#" .. account.id, account.name, table.concat(roles, ","), account.key }
  end
  return holders[1] and columns(rows) .. (more or "") or "nobody has a role",
    { players = holders, more = more and true }
end

---@type mw.CtlRun
local function release_name(server, args)
  local ids, remarks = {}, ""
  for index, account in ipairs(server.accounts:release_name(args[1])) do
    ids[index] = account.id
    for _, role in ipairs(text.sorted_keys(account.roles)) do
      remarks = ('%s\nthat account keeps its role; "revoke #%d %s" takes it away'):format(remarks, account.id, role)
    end
  end
  if not ids[1] then text.fail('nobody has the name "%s"', args[1]) end
  return ('"%s" is free; it was the name of #%s%s'):format(args[1], table.concat(ids, " and #"), remarks),
    { name = args[1], ids = ids }
end

---@type mw.CtlRun
local function kick(server, args)
  local account = server.accounts:find(args[1], true)
  server.sessions:drop(account.session or text.fail("%s is not online", account.name), "kicked", read_reason(args, 2))
  return "kicked " .. account.name, { id = account.id, name = account.name }
end

--- Reads a player, an address or a range.
---@param server mw.Server
---@param word string
---@return string target
---@return string name
local function find_target(server, word)
  local range, bits = address.parse_range(word)
  local namesake = range and range == word and server.accounts:find_conflict("", word)
  if namesake and not word:find "/" then
    text.fail(
      'a player is called "%s"; write #%d for them, or %s/%d for the address',
      word,
      namesake.account,
      word,
      bits
    )
  end
  if range then return range, range end
  return server.accounts:identify(word)
end

---@type mw.CtlRun
local function add_ban(server, args, who)
  local target, name = find_target(server, args[1])
  -- Any word that starts with a digit is taken as a duration, so that a typing error does not ban somebody for ever.
  local given = args[2] == "forever" or (args[2] or ""):find "^%-?%d" ~= nil
  local ends = given and words.end_of(args[2]) or nil
  if target == server.accounts.host_key then text.fail "the host cannot be banned" end
  local ban = { target = target, name = name, ends = ends, reason = read_reason(args, given and 3 or 2), by = who }
  local kicked = server.moderation:ban(ban)
  share(server, "ban", target, { target = target, ban = ban })
  local line = ("banned %s %s"):format(name, ends and "until " .. words.date(ends) or "for ever")
  return line .. (kicked[1] and "; kicked " .. table.concat(kicked, ", ") or ""), { ban = ban, kicked = kicked }
end

--- Finds a ban by the name that `bans` shows for it, which its player may no longer have, or else like `find_target`.
---@param server mw.Server
---@param word string
---@return string target
---@return string name
local function find_banned(server, word)
  local found, targets = nil, {}
  for _, ban in ipairs(server.bans:list()) do
    if ban.target == word:lower() then return ban.target, ban.name end
    if names.match(word, ban.name) then
      found, targets[#targets + 1] = ban, ban.target
    end
  end
  if targets[2] then text.fail('several bans are of "%s"; name one of %s', word, table.concat(targets, ", ")) end
  if found then return found.target, found.name end
  return find_target(server, word)
end

---@type mw.CtlRun
local function lift_ban(server, args)
  local target, name = find_banned(server, args[1])
  local was_banned = server.bans:remove(target)
  local wider = server.bans:find(target, (target:gsub("/%d+$", "")))
  if not was_banned and wider then text.fail("%s has no ban of its own, but %s is banned", name, wider.target) end
  if not was_banned then text.fail('%s is not banned; "bans" lists who is', name) end
  share(server, "ban", target, { target = target })
  return "unbanned " .. name .. (wider and "; " .. wider.target .. " is still banned" or ""), { target = target }
end

---@type mw.CtlRun
local function list_bans(server)
  local rows, list = { { "WHO", "UNTIL", "BY", "REASON", "ACCOUNT OR ADDRESS" } }, server.bans:list()
  for index, ban in ipairs(list) do
    rows[index + 1] = { ban.name, ban.ends and words.date(ban.ends) or "for ever", ban.by, ban.reason, ban.target }
  end
  return list[1] and columns(rows) or "nobody is banned", { bans = list }
end

---@type mw.CtlCompletion
local function banned_names(server, offer)
  for _, ban in ipairs(server.bans:list()) do
    offer(ban.name)
  end
end

---@type mw.CtlGroup
return {
  title = "Players",
  accounts.list,
  {
    name = "kick",
    arguments = "PLAYER [REASON...]",
    help = "disconnect a player, who may come back",
    acts = true,
    is_for_moderators = true,
    run = kick,
  },
  {
    name = "ban",
    arguments = "PLAYER|ADDRESS [DURATION] [REASON...]",
    help = "kick and keep out a player, an address or a range; for ever, or such as 12h",
    details = "For example, `ban Ben 12h spam`, `ban 203.0.113.0/24 forever` or `ban 2001:db8::/64 7d`. "
      .. "The units are `s`, `m`, `h`, `d` and `w`. "
      .. "A new account costs nothing, so also ban the address, or use the allow list.",
    acts = true,
    is_for_moderators = true,
    run = add_ban,
  },
  {
    name = "unban",
    arguments = "PLAYER|ADDRESS",
    help = "lift a ban",
    acts = true,
    complete = { PLAYER = banned_names },
    is_for_moderators = true,
    run = lift_ban,
  },
  { name = "bans", help = "the bans in force", is_for_moderators = true, run = list_bans },
  {
    name = "grant",
    arguments = "PLAYER ROLE",
    help = "give a player a role, such as admin",
    details = "The role `admin` passes `by host`. It warns of a role that no schema or command names.",
    acts = true,
    run = function(server, args) return set_role(server, args, true) end,
  },
  {
    name = "revoke",
    arguments = "PLAYER ROLE",
    help = "take a role away",
    acts = true,
    run = function(server, args) return set_role(server, args, false) end,
  },
  {
    name = "roles",
    arguments = "[--all]",
    help = "who has a role, online or not",
    details = "Without `--all` it lists the first 1,000.",
    is_for_moderators = true,
    run = list_roles,
  },
  {
    name = "release_name",
    arguments = "NAME",
    help = "let anyone take a name that belongs to a player",
    details = "Roles stay with the account.",
    acts = true,
    run = release_name,
  },
  accounts.forget,
}
