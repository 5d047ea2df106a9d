--- Bans of accounts, of addresses and of ranges of addresses. A ban ends by the wall clock.
local address = require "moonwire.shared.address"
local db = require "moonwire.sys.db"
local format_date = require "moonwire.shared.format_date"
local phrase = require "moonwire.shared.phrase"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

---@class mw.Ban
---@field target string an account, an address, or a range such as "10.0.0.0/8" or "2001:db8::/64"
---@field name string what the target was called at the time
---@field ends integer? in seconds since 1970
---@field reason string
---@field by string

---@class mw.Bans
---@field by_target table<string, mw.Ban>
---@field prefixes table<integer, true> the prefix lengths of the ranges that have been banned
local Bans = {}
Bans.__index = Bans

---@return mw.Bans
function Bans.new() return setmetatable({ by_target = {}, prefixes = {} }, Bans) end

---@param self mw.Bans
---@param ban mw.Ban
local function index(self, ban)
  local _, bits = address.parse_range(ban.target)
  self.by_target[ban.target] = ban
  if bits then self.prefixes[bits] = true end
end

--- Reads all the bans from the database.
function Bans:load()
  for _, row in ipairs(db.read "SELECT target, name, reason, by, ends FROM bans") do
    index(self, { target = row[1], name = row[2], reason = row[3], by = row[4], ends = row[5] ~= 0 and row[5] or nil })
  end
end

---@param ban mw.Ban replaces any other of its target
function Bans:add(ban)
  db.write("DELETE FROM bans WHERE ends BETWEEN 1 AND ?", os.time())
  sql.put("bans", ban.target, ban.name, ban.reason, ban.by, ban.ends or 0)
  index(self, ban)
end

---@param self mw.Bans
---@param target string
---@return mw.Ban?
local function in_force(self, target)
  local ban = self.by_target[target]
  return ban and (not ban.ends or os.time() < ban.ends) and ban or nil
end

---@param target string
---@return boolean was_banned
function Bans:remove(target)
  local ban = in_force(self, target)
  db.write("DELETE FROM bans WHERE target = ?", target)
  self.by_target[target] = nil
  return ban ~= nil
end

--- Finds a ban in force against an account, or against the address that it comes from.
---@param key string
---@param from string an address and port, or "memory"
---@return mw.Ban?
function Bans:find(key, from)
  local ban = in_force(self, key)
  for bits in pairs(self.prefixes) do
    local range = address.range_of(from, bits)
    ban = ban or range and in_force(self, range)
  end
  return ban
end

---@return mw.Ban[]
function Bans:list()
  local list = {}
  for _, target in ipairs(text.sorted_keys(self.by_target)) do
    list[#list + 1] = in_force(self, target)
  end
  return list
end

--- Returns what a banned player is told.
---@param ban mw.Ban
---@return mw.Text
function Bans:explain(ban)
  local key = "banned" .. (ban.ends and "_until" or "") .. (ban.reason ~= "" and "_why" or "")
  return phrase.built_in(key, { time = format_date("%F %T UTC", ban.ends or 0), why = ban.reason })
end

return Bans
