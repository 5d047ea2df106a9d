--- Everyone who has joined this server. An account is a player's public key, in hex. Accounts stay in the database: one
--- is in memory only while something holds it, as a session does.
local AccountCheck = require "moonwire.node.server.account_check"
local address = require "moonwire.shared.address"
local claims = require "moonwire.node.server.claims"
local crypto = require "moonwire.crypto"
local db = require "moonwire.sys.db"
local names = require "moonwire.shared.names"
local roster = require "moonwire.sys.roster"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

local SHORT_KEY, MAX_CANDIDATES, MAX_ID = 8, 10, 0xFFFFFFFE

--- An account has at most 10 names, so this many rows always come from several accounts.
local MAX_NAMES_READ = 11

local BY_KEY_START =
  "SELECT id FROM accounts INDEXED BY accounts_by_key_start WHERE substr(key, 1, 8) = substr(?1, 1, 8) AND +key = ?1"

---@class mw.Account
---@field id integer the player's id, which clients see in its place. Ids run from 1, with no gaps
---@field key string
---@field name string the one that they last joined with
---@field roles table<string, true>
---@field session mw.Session? while they are online

---@class mw.Accounts
---@field check mw.AccountCheck
---@field database mw.Database
---@field sessions mw.Sessions
---@field count integer
---@field loaded table<integer|string, mw.Account> by id and by key; the collector empties it
---@field host_key string? the account of the player in the server's own process
---@field reserves_names boolean a chosen name is kept for its player while they are away
local Accounts = { MAX_LISTED = 1000 }
Accounts.__index = Accounts

---@param server mw.Server
---@param reserves_names boolean
---@return mw.Accounts
function Accounts.new(server, reserves_names)
  return setmetatable({
    check = AccountCheck.new(server.outbox),
    database = server.database,
    sessions = server.sessions,
    count = 0,
    loaded = setmetatable({}, { __mode = "v" }),
    reserves_names = reserves_names,
  }, Accounts)
end

--- Finds out how many accounts the database has, and reads none of them.
function Accounts:load()
  self.count = sql.value "SELECT coalesce(max(id), 0) FROM accounts"
  if self.count < 0 or self.count > MAX_ID then
    self.database:refuse(self.database.path, "the list of accounts is damaged")
  end
  roster.set_account_count(self.count)
  self.check:start(self.count)
end

--- Reads the accounts that meet a condition. One that is in memory already is returned as it is there.
---@param self mw.Accounts
---@param condition string
---@param ... any its parameters
---@return mw.Account[]
local function read(self, condition, ...)
  local found = sql.checked("accounts", condition, ...)
  for index, row in ipairs(found) do
    local account = self.loaded[row[1]] or { id = row[1], key = row[2], name = row[3], roles = text.word_set(row[4]) }
    found[index], self.loaded[account.id], self.loaded[account.key] = account, account, account
  end
  return found
end

---@param id integer
---@return mw.Account?
function Accounts:with_id(id) return self.loaded[id] or read(self, "id = ?", id)[1] end

--- A key has no account only if two indexes agree on that. Otherwise damage to one of them, which the check has yet to
--- reach, would give a returning player a second account.
---@param key string
---@return mw.Account?
function Accounts:with_key(key)
  local account = self.loaded[key] or read(self, "key = ?", key)[1]
  local lost = not account and sql.value(BY_KEY_START, key)
  if lost then
    text.fail("the database is damaged (its index of accounts lacks #%d); put a backup in its place", lost)
  end
  return account
end

--- Lists the accounts that have a role, by id.
---@param limit integer
---@return mw.Account[]
function Accounts:with_roles(limit) return read(self, "roles != '' ORDER BY id LIMIT ?", limit) end

--- Finds a player's session, without reading the database.
---@param id_or_key any
---@return mw.Session?
function Accounts:session_of(id_or_key)
  local account = self.loaded[id_or_key]
  return account and account.session
end

--- Finds another account that holds this name, or one that looks like it. An account with a role always holds its
--- names, even generated ones, so that nobody can pose as the staff.
---@param key string
---@param name string
---@return mw.Claim?
---@return boolean? is_online that account is playing under the name now
function Accounts:find_conflict(key, name)
  local exact, folded = names.skeletons_of_word(name)
  if not exact or not folded then return nil end
  for _, account in ipairs(self.sessions:find_namesakes(exact, folded)) do
    if account.key ~= key then return { account = account.id, name = account.name }, true end
  end
  local own = self:with_key(key)
  if self.check.is_unsafe and not (own and own.name == name) then
    text.fail('the database is damaged, so "%s" may be taken; put a backup in its place', name)
  end
  return claims.find_holder(exact, folded, self.reserves_names and "chosen" or "role", own and own.id), false
end

--- Writes an account. A failed write does not raise here, because it stops the server at its next commit anyway.
---@param account mw.Account
local function save(account)
  pcall(sql.put, "accounts", account.id, account.key, account.name, table.concat(text.sorted_keys(account.roles), " "))
end

---@param account mw.Account
---@param role string
---@param held boolean
function Accounts:set_role(account, role, held)
  account.roles[role] = held or nil
  save(account)
  pcall(claims.follow_roles, account)
  db.mark_written "roles"
end

--- Whether an account has a role. What the caller goes on to send waits until any change of roles is on the disk.
---@param account mw.Account
---@param role string
---@return boolean
function Accounts:has_role(account, role)
  db.mark_read "roles"
  return account.roles[role] == true
end

--- Lists an account's roles. Like `has_role`, it makes the caller wait for any change of roles.
---@param account mw.Account
---@return string[]
function Accounts:roles_of(account)
  db.mark_read "roles"
  return text.sorted_keys(account.roles)
end

---@param self mw.Accounts
---@param key string
---@param name string
---@param id integer? by default the next
---@return mw.Account
local function create(self, key, name, id)
  local account = { id = id or self.count + 1, key = key, name = name, roles = {} }
  self.loaded[account.id], self.loaded[key] = account, account
  roster.set_account_count(math.max(self.count, account.id))
  self.count = math.max(self.count, account.id)
  save(account)
  return account
end

--- Makes sure that a key's account has this id, for a spec. That leaves gaps among the ids, which no file may have.
---@param key string
---@param name string
---@param id any
function Accounts:reserve(key, name, id)
  if math.type(id) ~= "integer" or id < 1 or id > MAX_ID then
    text.fail("an id is a whole number from 1, not %s", id)
  end
  local holder, own = self:with_id(id), self:with_key(key)
  if holder ~= own then text.fail("%s cannot be player #%d: that id or that account is in use", name, id) end
  if not own then create(self, key, name, id) end
end

--- Returns the account of a joining player, creating it if need be, and records their name.
---@param key string
---@param name string
---@param is_chosen boolean by the player, and not generated
---@return mw.Account
function Accounts:open(key, name, is_chosen)
  local account = self:with_key(key) or create(self, key, name)
  if account.name ~= name then
    account.name = name
    save(account)
  end
  pcall(claims.record, account, is_chosen)
  return account
end

--- Creates an account for somebody who has joined only another server of the fleet. They get their name here too,
--- unless it is already somebody else's.
---@param key string
---@param name string
---@return mw.Account
function Accounts:adopt(key, name)
  if #name > names.MAX_BYTES then text.fail("a name has at most %d bytes", names.MAX_BYTES) end
  return self:find_conflict(key, name) and create(self, key, name) or self:open(key, name, true)
end

--- Finds the player who is online under this name, in any spelling.
---@param word string
---@return mw.Account?
function Accounts:find_online(word)
  local found = self.sessions:find_namesakes(names.skeletons_of_word(word))
  return found[2] and found[2].name == word and found[2] or found[1]
end

--- Returns the claims that pass a test, or all of them if none does.
---@param found mw.Claim[]
---@param test fun(claim: mw.Claim): boolean
---@return mw.Claim[]
local function prefer(found, test)
  local passed = {}
  for _, claim in ipairs(found) do
    passed[#passed + 1] = test(claim) and claim or nil
  end
  return passed[1] and passed or found
end

--- Finds whom a name means to a mod: the player who is online under it, or else the one for whom it is reserved, or
--- else one who has had it. Among several, those who have not changed their name since are preferred. It never guesses
--- between the rest, because a mod may be about to pay or punish that player. However many have had the name, it reads
--- only a few rows.
---@param word string
---@return integer[] ids one, or none, or up to MAX_CANDIDATES if it could mean any of them
function Accounts:find_by_name(word)
  local exact, folded = names.skeletons_of_word(word)
  if not exact or not folded then return {} end
  if self.sessions:find_namesakes(exact, folded)[1] then return { assert(self:find_online(word)).id } end
  local found, may_have_more = claims.find(exact, folded, self.reserves_names and "chosen" or "role", MAX_NAMES_READ)
  -- Two reserved names can both look like the word without looking like each other.
  if not may_have_more then found = prefer(found, function(claim) return claim.name == word end) end
  if not found[1] then
    found, may_have_more = claims.find(exact, folded, "any", MAX_NAMES_READ)
  end
  if found[2] and not may_have_more then
    found = prefer(found, function(claim) return names.match(word, assert(self:with_id(claim.account)).name) end)
  end
  local ids = {}
  for index = 1, math.min(#found, MAX_CANDIDATES) do
    ids[index] = found[index].account
  end
  table.sort(ids)
  return ids
end

--- Finds up to MAX_CANDIDATES accounts that a word could mean, by id. Those who are online under that name are always
--- among them.
---@param self mw.Accounts
---@param word string
---@return mw.Account[]
local function find_candidates(self, word)
  local exact, folded = names.skeletons_of_word(word)
  local found, is_found = {}, {}
  local function add(account)
    if not account or is_found[account] or #found == MAX_CANDIDATES then return end
    found[#found + 1], is_found[account] = account, true
  end
  for _, account in ipairs(self.sessions:find_namesakes(exact, folded)) do
    add(account)
  end
  local prefix = #word >= SHORT_KEY and word:find "^%x+$" and word:lower()
  for _, account in
    ipairs(prefix and read(self, "key >= ? AND key < ? LIMIT ?", prefix, prefix .. "g", MAX_CANDIDATES) or {})
  do
    add(account)
  end
  for _, claim in ipairs(exact and folded and claims.find(exact, folded, "any", 2 * MAX_CANDIDATES) or {}) do
    add(self:with_id(claim.account))
  end
  table.sort(found, function(a, b) return a.id < b.id end)
  return found
end

--- Finds a player by #id, by name in any spelling, or by account or its first digits. Raises unless just one matches.
---@param word string
---@param must_be_online boolean? if so, and an online player matches, those who are away are ignored
---@return mw.Account
function Accounts:find(word, must_be_online)
  local direct = self:with_key(word:lower()) or self:with_id(math.tointeger(tonumber(word:match "^#(%d+)$" or 0)) or 0)
  if direct then return direct end
  local found, online, labels = find_candidates(self, word), {}, {}
  for _, account in ipairs(must_be_online and found or {}) do
    online[#online + 1] = account.session and account
  end
  found = online[1] and online or found
  if not found[2] then return found[1] or text.fail('no player "%s" has joined this server', word) end
  for index, account in ipairs(found) do
    labels[index] = ("#%d%s"):format(account.id, account.session and " (online)" or "")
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
  local key = text.is_hash(word) and word:lower() or self:find(word).key
  local account = self:with_key(key)
  return key, account and account.name or key:sub(1, 8)
end

--- Lists the newest accounts, or those that a word is or begins the name of.
---@param word string
---@param limit integer
---@return mw.Account[]
function Accounts:search(word, limit)
  if word == "" then return read(self, "true ORDER BY id DESC LIMIT ?", limit) end
  local is_named, named = pcall(self.find, self, word)
  local found = { is_named and named or nil }
  local _, folded = names.skeletons_of_word(word)
  local is_found = { [found[1] or false] = true }
  for _, id in ipairs(folded and claims.starting_with(folded, limit - 1) or {}) do
    local account = self:with_id(id)
    if account and not is_found[account] then
      found[#found + 1], is_found[account] = account, true
    end
  end
  return found
end

--- Takes its key, its names and its roles from an account whose player is away.
---@param account mw.Account
function Accounts:erase(account)
  self.loaded[account.key] = nil
  account.key, account.name, account.roles = text.hex(crypto.random()), "#" .. account.id, {}
  self.loaded[account.key] = account
  save(account)
  claims.release_all(account.id)
  db.mark_written "roles"
end

--- Makes a name free for anyone to take.
---@param word string
---@return mw.Account[] holders up to MAX_LISTED of the accounts that had it, by id
function Accounts:release_name(word)
  local online, holders, exact, folded = self:find_online(word), {}, names.skeletons_of_word(word)
  if online then text.fail("%s is online under that name; kick them first", online.name) end
  if not exact or not folded then return holders end
  for _, claim in ipairs(claims.find(exact, folded, "any", self.MAX_LISTED)) do
    if #holders < self.MAX_LISTED then holders[#holders + 1] = self:with_id(claim.account) end
  end
  claims.release(exact, folded)
  table.sort(holders, function(a, b) return a.id < b.id end)
  return holders
end

--- Identifies the machine that an account plays from, for counting distinct players. Accounts cost nothing to make, so
--- all those of one remote address count as one.
---@param id integer
---@return string
function Accounts:machine_of(id)
  local session = self:session_of(id)
  local from = session and address.parse(session.address)
  return from and not address.is_loopback(from.host) and address.subscriber(from.host) or "#" .. id
end

--- Whether an account passes `by host`.
---@param account mw.Account
---@return boolean
function Accounts:is_host(account) return account.key == self.host_key or self:has_role(account, "admin") end

return Accounts
