--- A server's name, and the rules for who may join it: the password, the allow list and the cap on players.
--- A value from a flag or the config file comes first, then one that an operator saved, and then the default.
local address = require "moonwire.shared.address"
local db = require "moonwire.sys.db"
local options = require "moonwire.shared.options"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

--- The options that an operator can change and save, besides the password.
local SAVED = { "allow_list", "max_players", "name" }

---@class mw.Access
---@field accounts mw.Accounts
---@field bans mw.Bans
---@field passes mw.Passes
---@field password mw.Password
---@field values table<string, any> the options in force, but for the password
---@field overridden table<string, boolean> which options came from a flag or the config file
---@field allowed table<string, true> the accounts that an operator added to the allow list
---@field configured table<string, true> the accounts that the config file allows
---@field capacity number how many players the socket has room for
---@field revision integer counts the changes to the options
local Access = {}
Access.__index = Access

---@param server mw.Server
---@return mw.Access
function Access.new(server)
  return setmetatable({
    accounts = server.accounts,
    bans = server.bans,
    passes = server.passes,
    password = server.password,
    values = {},
    overridden = {},
    allowed = {},
    configured = {},
    capacity = math.huge,
    revision = 0,
  }, Access)
end

---@param key string
---@param value any
local function require_valid(key, value)
  local problem = options.server[key].check(value)
  if problem then text.fail("%s %s", key, problem) end
end

--- Applies the host's options, at the start and whenever the config file is read again.
---@param given {name: string?, password: string?, allow_list: boolean?, max_players: integer?, allow: string[]?}
function Access:configure(given)
  for _, key in ipairs { "password", table.unpack(SAVED) } do
    self.overridden[key] = given[key] ~= nil
    if self.overridden[key] then require_valid(key, given[key]) end
  end
  for _, key in ipairs(SAVED) do
    local value = given[key]
    if value == nil then value = sql.fact(key) end
    if value == nil then value = options.server[key].default end
    self.values[key] = value
  end
  self.password:set(given.password, false)
  self.allowed, self.configured, self.revision = {}, {}, self.revision + 1
  for _, columns in ipairs(db.read "SELECT key FROM allowed") do
    self.allowed[columns[1]] = true
  end
  for _, key in ipairs(given.allow or {}) do
    self.configured[key:lower()] = true
  end
end

--- Changes an option for an operator, and saves it.
---@param key string
---@param value any
function Access:save(key, value)
  require_valid(key, value)
  self.revision = self.revision + 1
  if key == "password" then return self.password:set(value, true) end
  self.values[key] = value
  sql.set_fact(key, value)
end

---@return integer
function Access:max_players() return math.min(self.values.max_players, self.capacity) end

---@param key string
---@param allowed boolean
function Access:allow(key, allowed)
  if allowed then
    sql.put("allowed", key)
  else
    db.write("DELETE FROM allowed WHERE key = ?", key)
  end
  self.allowed[key] = allowed or nil
end

---@return string[] accounts
function Access:allow_list()
  local all = text.sorted_keys(self.configured)
  for _, key in ipairs(text.sorted_keys(self.allowed)) do
    if not self.configured[key] then all[#all + 1] = key end
  end
  return all
end

--- Whether the allow list, if it is on, lets this account in.
---@param key string
---@return boolean
function Access:is_listed(key) return not self.values.allow_list or self.allowed[key] or self.configured[key] end

--- Decides whether an account may join. The player in the server's own process always may. An invalid pass is ignored
--- if the player can get in without it.
---@param key string
---@param from string the address
---@param greeting {proof: any, pass: any}
---@return string? reason nil if they may
---@return string? message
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
    message = ("This server has an allow list. Ask its operator to add your account: %s"):format(key)
  end
  if message then return bad_pass and "invite" or reason, bad_pass or message end
end

return Access
