--- The rules for who may join a server: its bans, the password, the allow list and the cap on players.
local address = require "moonwire.shared.address"
local db = require "moonwire.sys.db"
local phrase = require "moonwire.shared.phrase"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

---@class mw.Access
---@field accounts mw.Accounts
---@field bans mw.Bans
---@field options mw.SavedOptions
---@field passes mw.Passes
---@field password mw.Password
---@field configured table<string, true> the accounts that the config file allows
---@field capacity number how many players the socket has room for
local Access = {}
Access.__index = Access

---@param server mw.Server
---@return mw.Access
function Access.new(server)
  return setmetatable({
    accounts = server.accounts,
    bans = server.bans,
    options = server.options,
    passes = server.passes,
    password = server.password,
    configured = {},
    capacity = math.huge,
  }, Access)
end

--- Takes the config file's part of the allow list, at the start and whenever that file is read again.
---@param configured string[]? the accounts that the host's options allow
function Access:load_allow_list(configured)
  self.configured = {}
  for _, key in ipairs(configured or {}) do
    self.configured[key:lower()] = true
  end
end

---@return integer
function Access:max_players() return math.min(self.options.values.max_players, self.capacity) end

---@param key string
---@param allowed boolean
function Access:allow(key, allowed)
  if allowed then
    sql.put("allowed", key)
  else
    db.write("DELETE FROM allowed WHERE key = ?", key)
  end
end

--- Whether an operator has added this account to the allow list.
---@param key string
---@return boolean
function Access:was_added(key) return sql.value("SELECT 1 FROM allowed WHERE key = ?", key) ~= nil end

--- Lists the accounts that the config file allows, and then those that an operator added.
---@param limit integer
---@return string[] accounts
function Access:allow_list(limit)
  local all = text.sorted_keys(self.configured)
  for _, row in ipairs(db.read("SELECT key FROM allowed ORDER BY key LIMIT ?", limit)) do
    if not self.configured[row[1]] then all[#all + 1] = row[1] end
  end
  return table.move(all, 1, math.min(#all, limit), 1, {})
end

--- Whether the allow list, if it is on, lets this account in.
---@param key string
---@return boolean
function Access:is_listed(key)
  if not self.options.values.allow_list then return true end
  return self.configured[key] or self:was_added(key)
end

--- Decides whether an account may join. The player in the server's own process always may. An invalid pass is ignored
--- if the player can get in without it.
---@param key string
---@param from string the address
---@param greeting {proof: any, pass: any}
---@return string? reason nil if they may
---@return mw.Text? message
function Access:check(key, from, greeting)
  if key == self.accounts.host_key then return nil end
  local ban = self.bans:find(key, from)
  if ban then return "banned", self.bans:explain(ban) end
  local kind, bad_pass
  if greeting.pass ~= nil then
    kind, bad_pass = self.passes:check(greeting.pass, key)
  end
  if kind == "invite" then return nil end
  if bad_pass and greeting.proof == nil and self.password:is_needed() then return "invite", bad_pass end

  local guesser = address.subscriber(from) or from
  local reason, message = "password", not kind and self.password:check(key, guesser, greeting.proof)
  if not message and not self:is_listed(key) then
    reason = "unlisted"
    message = phrase.built_in("join_unlisted", { account = key })
  end
  if message then return bad_pass and "invite" or reason, bad_pass or message end
end

return Access
