--- Everyone who has joined this server. An account is a player's public key, in hex.
local claims = require "moonwire.node.server.claims"
local database = require "moonwire.node.store.database"
local db = require "moonwire.sys.db"
local errors = require "moonwire.node.errors"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.shared.text"

local SHORT_KEY, MAX_LISTED = 8, 10

---@class mw.Account
---@field id integer the player's id, which clients see in its place
---@field key string
---@field name string the last that they joined with
---@field roles table<string, true>
---@field session mw.Session? while they are online

local accounts = {
  by_id = {}, ---@type mw.Account[]
  by_key = {}, ---@type table<string, mw.Account>
  host_key = nil, ---@type string? the account of the player in the server's own process
  reserve = true, -- a chosen name is kept for its player while they are away
}

---@param claim mw.Claim
---@return mw.Account? account if it is online under that name
local function present_bearer(claim)
  local account = accounts.by_id[claim.account]
  return account.session and account.name == claim.name and account or nil
end

--- Another account's claim to this name, or to one like it. So that nobody passes for the staff, a role holds any name.
---@param key string
---@param name string
---@return mw.Claim?
---@return boolean? is_online under that name
function accounts.rival(key, name)
  for _, claim in ipairs(claims.find(name)) do
    local account, is_online = accounts.by_id[claim.account], present_bearer(claim) ~= nil
    local holds = is_online or (claim.chosen and accounts.reserve) or next(account.roles)
    if holds and account.key ~= key then return claim, is_online end
  end
end

function accounts.load()
  for index, columns in ipairs(db.read "SELECT id, key, name, roles FROM accounts ORDER BY id") do
    local account = { id = columns[1], key = columns[2], name = columns[3], roles = {} }
    if account.id ~= index or not errors.catch(roster.remember, account.id, account.name) then
      database.refuse(database.path, "the list of accounts is damaged")
    end
    for role in columns[4]:gmatch "%S+" do
      account.roles[role] = true
    end
    accounts.by_key[account.key], accounts.by_id[account.id] = account, account
  end
end

--- A write that fails stops the server at its next commit, so it need not raise here.
---@param account mw.Account
function accounts.save(account)
  local roles = table.concat(text.sorted_keys(account.roles), " ")
  pcall(database.put, "accounts", account.id, account.key, account.name, roles)
end

---@param key string
---@param name string
---@param is_chosen boolean by the player, and not generated
---@return mw.Account
function accounts.open(key, name, is_chosen)
  local account = accounts.by_key[key] or { id = #accounts.by_id + 1, key = key, roles = {} }
  accounts.by_key[key], accounts.by_id[account.id] = account, account
  if account.name ~= name then
    account.name = name
    accounts.save(account)
  end
  pcall(claims.record, account.id, name, is_chosen)
  return account
end

--- For somebody who has not joined this server. Their name is theirs here unless it is another's already.
---@param key string
---@param name string
---@return mw.Account
function accounts.adopt(key, name)
  local is_taken = accounts.rival(key, name)
  roster.remember(#accounts.by_id + 1, name)
  local account = accounts.open(key, name, true)
  if is_taken then claims.release { account = account.id, name = name, chosen = true } end
  return account
end

--- The player who is online under this name, in any spelling.
---@param word string
---@return mw.Account?
function accounts.find_online(word)
  local found
  for _, claim in ipairs(claims.find(word)) do
    local account = present_bearer(claim)
    if account and (not found or account.name == word) then found = account end
  end
  return found
end

---@param word string
---@return mw.Account[]
local function find_all(word)
  local found, is_found, lower = {}, {}, word:lower()
  for _, account in ipairs(#word >= SHORT_KEY and word:find "^%x+$" and accounts.by_id or {}) do
    if account.key:sub(1, #word) == lower then
      found[#found + 1], is_found[account.id] = account, true
    end
  end
  for _, claim in ipairs(claims.find(word)) do
    if not is_found[claim.account] then
      found[#found + 1], is_found[claim.account] = accounts.by_id[claim.account], true
    end
  end
  return found
end

--- By #id, by name in any spelling, or by account or its first digits. It never guesses between several.
---@param word string
---@param must_be_online boolean? then those who are away are no rivals of one who is here
---@return mw.Account
function accounts.find(word, must_be_online)
  local direct = accounts.by_key[word:lower()] or accounts.by_id[tonumber(word:match "^#(%d+)$" or "")]
  if direct then return direct end
  local found, online, labels = find_all(word), {}, {}
  for _, account in ipairs(must_be_online and found or {}) do
    online[#online + 1] = account.session and account
  end
  found = online[1] and online or found
  if not found[2] then return found[1] or text.fail('no player "%s" has joined this server', word) end
  for index = math.max(1, #found - MAX_LISTED + 1), #found do
    labels[#labels + 1] = ("#%d%s"):format(found[index].id, found[index].session and " (online)" or "")
  end
  return text.fail(
    'several players have been "%s"; name one of %s. "players" and "roles" show their numbers',
    word,
    table.concat(labels, ", ")
  )
end

--- Makes a name free for anyone to take.
---@param word string
---@return mw.Claim[] released
function accounts.release_name(word)
  local found, online = claims.find(word), accounts.find_online(word)
  if online then text.fail("%s is online under that name; kick them first", online.name) end
  for _, claim in ipairs(found) do
    claims.release(claim)
  end
  return found
end

--- Whom to blame for what an account does. Accounts cost nothing, so all those of one remote machine count as one.
---@param account mw.Account
---@return string
function accounts.machine_of(account)
  local host = account.session and account.session.address:match "^([%d.]+):"
  return host and not host:find "^127%." and host or account.key
end

---@param account mw.Account
---@return boolean
function accounts.is_host(account) return account.key == accounts.host_key or account.roles.admin == true end

return accounts
