--- A server's name, and who may join it: the password, the allow list and the cap.
--- What the host gives, from a flag or the config file, comes before what an operator saved, and that before a default.
local accounts = require "moonwire.node.server.accounts"
local bans = require "moonwire.node.server.bans"
local database = require "moonwire.node.store.database"
local db = require "moonwire.sys.db"
local options = require "moonwire.shared.options"
local passes = require "moonwire.node.server.passes"
local password = require "moonwire.node.server.password"
local text = require "moonwire.shared.text"

local DEFAULTS = { name = "Moonwire", allow_list = false, max_players = 256 }

local access = {
  values = {}, ---@type table<string, any> those in force, but for the password
  overridden = {}, ---@type table<string, boolean> which of them the host gave
  allowed = {}, ---@type table<string, true> accounts that an operator added
  configured = {}, ---@type table<string, true> and those that the host gave
  capacity = math.huge, -- how many players the socket has room for
  edition = 0, -- counts the changes to `values`
}

---@param key string
---@param value any
local function require_sound(key, value)
  local problem = options.server[key].check(value)
  if problem then text.fail("%s %s", key, problem) end
end

---@param given {name: string?, password: string?, allow_list: boolean?, max_players: integer?, allow: string[]?}
function access.configure(given)
  for _, key in ipairs { "password", table.unpack(text.sorted_keys(DEFAULTS)) } do
    access.overridden[key] = given[key] ~= nil
    if access.overridden[key] then require_sound(key, given[key]) end
  end
  for key, default in pairs(DEFAULTS) do
    local value = given[key]
    if value == nil then value = database.fact(key) end
    access.values[key] = value == nil and default or value
  end
  password.set(given.password, false)
  access.allowed, access.configured, access.edition = {}, {}, access.edition + 1
  for _, columns in ipairs(db.read "SELECT key FROM allowed") do
    access.allowed[columns[1]] = true
  end
  for _, key in ipairs(given.allow or {}) do
    access.configured[key:lower()] = true
  end
end

---@param key string
---@param value any
function access.save(key, value)
  require_sound(key, value)
  access.edition = access.edition + 1
  if key == "password" then return password.set(value, true) end
  access.values[key] = value
  database.set_fact(key, value)
end

---@return integer
function access.max_players() return math.min(access.values.max_players, access.capacity) end

---@param key string
---@param allowed boolean
function access.allow(key, allowed)
  if allowed then
    database.put("allowed", key)
  else
    db.write("DELETE FROM allowed WHERE key = ?", key)
  end
  access.allowed[key] = allowed or nil
end

---@return string[] accounts
function access.allow_list()
  local all = text.sorted_keys(access.configured)
  for _, key in ipairs(text.sorted_keys(access.allowed)) do
    if not access.configured[key] then all[#all + 1] = key end
  end
  return all
end

---@param key string
---@return boolean
function access.is_listed(key) return not access.values.allow_list or access.allowed[key] or access.configured[key] end

--- The player in the server's own process is never kept out. A bad pass is forgiven beside the right password.
---@param key string
---@param address string
---@param wishes {proof: any, pass: any}
---@return string? reason
---@return string? message
function access.objection(key, address, wishes)
  if key == accounts.host_key then return nil end
  local ban = bans.find(key, address)
  if ban then return "banned", bans.word(ban) end
  local kind, bad_pass
  if wishes.pass ~= nil then
    kind, bad_pass = passes.check(wishes.pass, key)
  end
  if kind == "invite" then return nil end
  if bad_pass and wishes.proof == nil and password.is_needed() then return "invite", bad_pass end

  local reason, message = "password", not kind and password.problem(key, address:match "^[^:]*", wishes.proof)
  if not message and not access.is_listed(key) then
    reason, message =
      "unlisted", ("This server has an allow list. Ask its operator to add your account: %s"):format(key)
  end
  if message then return bad_pass and "invite" or reason, bad_pass or message end
end

return access
