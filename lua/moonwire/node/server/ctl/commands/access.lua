--- The commands for who may join: the server's name, password, cap, allow list and invites.
local address = require "moonwire.shared.address"
local columns = require "moonwire.shared.columns"
local invite = require "moonwire.shared.invite"
local moderators = require "moonwire.shared.moderators"
local text = require "moonwire.text"
local words = require "moonwire.node.server.ctl.commands.words"

local DEFAULT_PASS, LAST_SECOND = "1d", 0xFFFFFFFF

local SAVED = "A change is saved, and applies to those who join from then on. "
  .. "A flag or the config file wins when it is next read."

--- Changes and saves an option.
---@param server mw.Server
---@param key string
---@param value any
---@return string remark for the answer, if the change will not last
local function change(server, key, value)
  server.options:save(key, value)
  return words.override_remark(server, key)
end

---@param server mw.Server
---@param word string a player
---@param allowed boolean
---@return string text
---@return table data
local function set_allowed(server, word, allowed)
  local key, name = server.accounts:identify(word)
  if not allowed and server.access.configured[key] then text.fail("%s is allowed by the config file", name) end
  if not allowed and not server.access:was_added(key) then text.fail("%s is not on the allow list", name) end
  server.access:allow(key, allowed)
  local remark = server.options.values.allow_list and "" or ', which is off; "allowlist on" enforces it'
  return ("%s is %s the allow list%s"):format(name, allowed and "on" or "no longer on", remark), { account = key }
end

---@type mw.CtlRun
local function allow_list(server, args, _, flags)
  local remark, list, rows = args[1] and change(server, "allow_list", words.on_or_off(args[1])) or "", {}, {}
  local keys, more = words.list_some(flags, function(limit) return server.access:allow_list(limit) end)
  for index, key in ipairs(keys) do
    local account = server.accounts:with_key(key)
    list[index] = { account = key, name = account and account.name }
    rows[index] = { key, list[index].name or "(has never joined)" }
  end
  local on = server.options.values.allow_list == true
  local head = ("the allow list is %s, and has %s%d%s"):format(
    on and "on" or "off",
    more and "over " or "",
    #list,
    remark
  )
  return rows[1] and head .. "\n" .. columns(rows) .. (more or "") or head,
    { on = on, allowed = list, more = more and true }
end

---@type mw.CtlRun
local function server_name(server, args)
  local remark = args[1] and change(server, "name", table.concat(args, " ")) or ""
  if args[1] then server.sessions:broadcast("name", server.options.values.name) end
  return server.options.values.name .. remark, { name = server.options.values.name }
end

---@type mw.CtlRun
local function set_password(server, args)
  local remark = args[1] and change(server, "password", args[1] ~= "off" and args[1] or "") or ""
  local needed = server.password:is_needed()
  return (needed and "joining needs a password" or "joining needs no password") .. remark, { password = needed }
end

---@type mw.CtlRun
local function player_cap(server, args)
  local remark = args[1] and change(server, "max_players", args[1]:find "^%d+$" and tonumber(args[1]) or args[1]) or ""
  local cap, wanted = server.access:max_players(), server.options.values.max_players
  if cap < wanted then remark = ("; %d after a restart%s"):format(wanted, remark) end
  return ("at most %d players%s"):format(cap, remark), { max_players = cap }
end

--- Says why an invite might not work for a friend.
---@param server mw.Server
---@param target mw.Target
---@return string?
local function find_warning(server, target)
  if target.relay and server.lobby.relay_state ~= "open" and server.lobby.relay_state ~= "connecting" then
    return ("the relay %s is %s just now"):format(address.show(target.relay), server.lobby.relay_state)
  elseif not target.relay and target.web then
    local is_hidden = address.is_loopback_url(target.web)
    return is_hidden and "it works only on this machine; for friends, start with --web 0.0.0.0" or nil
  elseif not target.relay and address.is_loopback(target.direct.host) then
    return "it works only on this machine; for friends, start with --relay ADDRESS or --listen 0.0.0.0"
  end
end

---@type mw.CtlRun
local function make_invite(server, args, who, flags)
  local moderator = moderators.name_in(who)
  if args[1] == "revoke" and moderator then
    server.passes:revoke_those_of(moderator)
    return "every pass that you have given out is withdrawn", {}
  elseif args[1] == "revoke" then
    server.passes:revoke_all()
    return "every pass so far is withdrawn", {}
  end
  local own = server.lobby.target
  if not own.direct and not own.relay then error("this server is offline, so nobody can be invited", 0) end
  if flags["--link"] and not own.web then error("there is no page for browsers; start with --web", 0) end
  server.password:poll(true) -- a password that is still being hashed would revoke this pass
  local is_closed = server.lobby:is_closed()
  local word, ends = args[1] or is_closed and DEFAULT_PASS or "none", nil
  if word ~= "none" then ends = math.min(words.end_of(word) or LAST_SECOND, LAST_SECOND) end
  local target = { key = own.key, direct = own.direct, relay = own.relay }
  target.pass = ends and (moderator and server.passes:issue_as(moderator, ends) or server.passes:issue(ends))
  local data = { invite = invite.write(target), ends = ends }
  local is_withheld = server.lobby.has_relays_page and (is_closed or ends) and not flags["--link"]
  target.web = not is_withheld and own.web or nil
  data.warning = find_warning(server, target)
  data.link = target.web and invite.write_link(target)
  data.address, data.relay = own.direct and address.show(own.direct), own.relay and address.show(own.relay)
  local about = ends and (ends == LAST_SECOND and "its pass never ends" or "its pass ends at " .. words.date(ends))
  data.remarks = { about or nil }
  data.remarks[#data.remarks + 1] = data.warning
  if is_withheld then
    table.insert(data.remarks, '"ctl invite --link" gives a link for browsers, which the relay can read')
  end
  return data.link or data.invite, data
end

---@type mw.CtlGroup
return {
  title = "Who may join",
  {
    name = "name",
    arguments = "[NAME...]",
    help = "show or change the server's name",
    details = "A change is saved. A flag or the config file wins when it is next read.",
    acts = 1,
    run = server_name,
  },
  {
    name = "password",
    arguments = "[PASSWORD|off]",
    help = "set the password for joining, or remove it",
    details = SAVED .. " A password there replaces a saved one. It is never logged, and is saved as an Argon2id hash.",
    acts = 1,
    is_secret = true,
    run = set_password,
  },
  {
    name = "cap",
    arguments = "[N]",
    help = "show or change the most players at once",
    details = SAVED .. " A cap above both 256 and the one at start-up takes a restart.",
    acts = 1,
    run = player_cap,
  },
  {
    name = "allowlist",
    arguments = "[--all] [on|off]",
    help = "admit only those on the allow list, or anyone; show it",
    details = "Without `--all` it lists the first 1,000. " .. SAVED,
    acts = 1,
    is_for_moderators = 0,
    run = allow_list,
  },
  {
    name = "allow",
    arguments = "PLAYER",
    help = "add to the allow list",
    details = "Somebody who is turned away is shown their account, and it is in the log.",
    acts = true,
    is_for_moderators = true,
    run = function(server, args) return set_allowed(server, args[1], true) end,
  },
  {
    name = "disallow",
    arguments = "PLAYER",
    help = "take off the allow list",
    acts = true,
    is_for_moderators = true,
    run = function(server, args) return set_allowed(server, args[1], false) end,
  },
  {
    name = "invite",
    arguments = "[--link] [DURATION|none|revoke]",
    help = "a line that lets a friend join; or withdraw all passes",
    details = "See the guide for [players](../guide/players.md). "
      .. "A pass goes in a link to a relay's page only with `--link`, since the relay's operator can read it there.",
    acts = true,
    is_for_moderators = true,
    run = make_invite,
  },
}
