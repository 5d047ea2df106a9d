--- Everyone who has joined this server. An account is a player's public key, in hex.
local address = require "moonwire.shared.address"
local claims = require "moonwire.node.server.claims"
local db = require "moonwire.sys.db"
local errors = require "moonwire.node.base.errors"
local roster = require "moonwire.sys.roster"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

local SHORT_KEY, MAX_LISTED = 8, 10

---@class mw.Account
---@field id integer the player's id, which clients see in its place
---@field key string
---@field name string the one that they last joined with
---@field roles table<string, true>
---@field session mw.Session? while they are online

---@class mw.Accounts
---@field database mw.Database
---@field by_id mw.Account[]
---@field by_key table<string, mw.Account>
---@field host_key string? the account of the player in the server's own process
---@field reserves_names boolean a chosen name is kept for its player while they are away
local Accounts = {}
Accounts.__index = Accounts

---@param server mw.Server
---@param reserves_names boolean
---@return mw.Accounts
function Accounts.new(server, reserves_names)
  return setmetatable({
    database = server.database,
    by_id = {},
    by_key = {},
    reserves_names = reserves_names,
  }, Accounts)
end

---@param self mw.Accounts
---@param claim mw.Claim
---@return mw.Account? account if it is online under that name
local function online_holder(self, claim)
  local account = self.by_id[claim.account]
  return account.session and account.name == claim.name and account or nil
end

--- Finds another account that holds this name, or one that looks like it. An account with a role always holds its
--- names, even generated ones, so that nobody can pose as the staff.
---@param key string
---@param name string
---@return mw.Claim?
---@return boolean? is_online that account is playing under the name now
function Accounts:find_conflict(key, name)
  for _, claim in ipairs(claims.find(name)) do
    local account, is_online = self.by_id[claim.account], online_holder(self, claim) ~= nil
    local holds = is_online or (claim.chosen and self.reserves_names) or next(account.roles)
    if holds and account.key ~= key then return claim, is_online end
  end
end

--- Reads all the accounts from the database.
function Accounts:load()
  for index, columns in ipairs(db.read "SELECT id, key, name, roles FROM accounts ORDER BY id") do
    local account = { id = columns[1], key = columns[2], name = columns[3], roles = {} }
    if account.id ~= index or not errors.catch(roster.remember, account.id, account.name) then
      self.database:refuse(self.database.path, "the list of accounts is damaged")
    end
    for role in columns[4]:gmatch "%S+" do
      account.roles[role] = true
    end
    self.by_key[account.key], self.by_id[account.id] = account, account
  end
end

--- Writes an account. A failed write does not raise here, because it stops the server at its next commit anyway.
---@param account mw.Account
function Accounts:save(account)
  local roles = table.concat(text.sorted_keys(account.roles), " ")
  pcall(sql.put, "accounts", account.id, account.key, account.name, roles)
end

--- Returns the account of a joining player, creating it if need be, and records their name.
---@param key string
---@param name string
---@param is_chosen boolean by the player, and not generated
---@return mw.Account
function Accounts:open(key, name, is_chosen)
  local account = self.by_key[key] or { id = #self.by_id + 1, key = key, roles = {} }
  self.by_key[key], self.by_id[account.id] = account, account
  if account.name ~= name then
    account.name = name
    self:save(account)
  end
  pcall(claims.record, account.id, name, is_chosen)
  return account
end

--- Creates an account for somebody who has joined only another server of the fleet. They get their name here too,
--- unless it is already somebody else's.
---@param key string
---@param name string
---@return mw.Account
function Accounts:adopt(key, name)
  local is_taken = self:find_conflict(key, name)
  roster.remember(#self.by_id + 1, name)
  local account = self:open(key, name, true)
  if is_taken then claims.release { account = account.id, name = name, chosen = true } end
  return account
end

--- Finds the player who is online under this name, in any spelling.
---@param word string
---@return mw.Account?
function Accounts:find_online(word)
  local found
  for _, claim in ipairs(claims.find(word)) do
    local account = online_holder(self, claim)
    if account and (not found or account.name == word) then found = account end
  end
  return found
end

---@param self mw.Accounts
---@param word string
---@return mw.Account[]
local function find_all(self, word)
  local found, is_found, lower = {}, {}, word:lower()
  for _, account in ipairs(#word >= SHORT_KEY and word:find "^%x+$" and self.by_id or {}) do
    if account.key:sub(1, #word) == lower then
      found[#found + 1], is_found[account.id] = account, true
    end
  end
  for _, claim in ipairs(claims.find(word)) do
    if not is_found[claim.account] then
      found[#found + 1], is_found[claim.account] = self.by_id[claim.account], true
    end
  end
  return found
end

--- Finds a player by #id, by name in any spelling, or by account or its first digits. Raises unless just one matches.
---@param word string
---@param must_be_online boolean? if so, and an online player matches, those who are away are ignored
---@return mw.Account
function Accounts:find(word, must_be_online)
  local direct = self.by_key[word:lower()] or self.by_id[tonumber(word:match "^#(%d+)$" or "")]
  if direct then return direct end
  local found, online, labels = find_all(self, word), {}, {}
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

--- Like `find`, but also takes the whole account of somebody who has never joined.
---@param word string
---@return string key
---@return string name
function Accounts:identify(word)
  local key = #word == 64 and word:find "^%x+$" and word:lower() or self:find(word).key
  return key, self.by_key[key] and self.by_key[key].name or key:sub(1, 8)
end

--- Makes a name free for anyone to take.
---@param word string
---@return mw.Claim[] released
function Accounts:release_name(word)
  local found, online = claims.find(word), self:find_online(word)
  if online then text.fail("%s is online under that name; kick them first", online.name) end
  for _, claim in ipairs(found) do
    claims.release(claim)
  end
  return found
end

--- Identifies the machine that an account plays from, for counting distinct players. Accounts cost nothing to make, so
--- all those of one remote address count as one.
---@param account mw.Account
---@return string
function Accounts:machine_of(account)
  local from = account.session and address.parse(account.session.address)
  return from and not address.is_loopback(from.host) and address.subscriber(from.host) or account.key
end

--- Whether an account passes `by host`.
---@param account mw.Account
---@return boolean
function Accounts:is_host(account) return account.key == self.host_key or account.roles.admin == true end

return Accounts
