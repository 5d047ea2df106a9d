--- Bans of accounts, and of addresses or ranges of them. They end by the wall clock.
local database = require "moonwire.node.store.database"
local db = require "moonwire.sys.db"
local text = require "moonwire.shared.text"

---@class mw.Ban
---@field target string an account, an address, or a range such as "10.0.0.0/8"
---@field name string what the target was called at the time
---@field ends integer? in seconds since 1970
---@field reason string
---@field by string

local bans = {}

local by_target = {} ---@type table<string, mw.Ban>
local prefixes = {} ---@type table<integer, true> how many bits the ranges have had

---@param word string
---@return integer? address
---@return integer bits
local function parse(word)
  local host, rest = word:match "^(%d+%.%d+%.%d+%.%d+)(.*)$"
  local number, bits = 0, tonumber((rest or ""):match "^/(%d%d?)$" or 32)
  if not host then return nil, 32 end
  local sound = bits <= 32 and (rest == "" or rest:find "^/%d%d?$" or rest:find "^:%d+$")
  for part in host:gmatch "%d+" do
    if not sound or #part > 3 or tonumber(part) > 255 then text.fail('"%s" is no IPv4 address or range', word) end
    number = number << 8 | tonumber(part)
  end
  return number, bits --[[@as integer]]
end

---@param address integer
---@param bits integer
---@return string
local function range_of(address, bits)
  local bytes = (">I4"):pack(address >> 32 - bits << 32 - bits)
  return ("%d.%d.%d.%d"):format(bytes:byte(1, 4)) .. (bits < 32 and "/" .. bits or "")
end

--- The one way to write an address or range; a port is dropped. Nil if the word is something else.
---@param word string
---@return string?
function bans.read_range(word)
  local address, bits = parse(word)
  return address and range_of(address, bits)
end

---@param ban mw.Ban
local function index(ban)
  local address, bits = parse(ban.target)
  by_target[ban.target] = ban
  if address then prefixes[bits] = true end
end

function bans.load()
  for _, row in ipairs(db.read "SELECT target, name, reason, by, ends FROM bans") do
    index { target = row[1], name = row[2], reason = row[3], by = row[4], ends = row[5] ~= 0 and row[5] or nil }
  end
end

---@param ban mw.Ban replaces any other of its target
function bans.add(ban)
  db.write("DELETE FROM bans WHERE ends BETWEEN 1 AND ?", os.time())
  database.put("bans", ban.target, ban.name, ban.reason, ban.by, ban.ends or 0)
  index(ban)
end

---@param target string
---@return mw.Ban?
local function in_force(target)
  local ban = by_target[target]
  return ban and (not ban.ends or os.time() < ban.ends) and ban or nil
end

---@param target string
---@return boolean was_banned
function bans.remove(target)
  local ban = in_force(target)
  db.write("DELETE FROM bans WHERE target = ?", target)
  by_target[target] = nil
  return ban ~= nil
end

---@param key string
---@param address string as a session has it
---@return mw.Ban?
function bans.find(key, address)
  local ban, number = in_force(key), parse(address)
  for bits in pairs(prefixes) do
    ban = ban or number and in_force(range_of(number, bits))
  end
  return ban
end

---@return mw.Ban[]
function bans.list()
  local list = {}
  for _, target in ipairs(text.sorted_keys(by_target)) do
    list[#list + 1] = in_force(target)
  end
  return list
end

--- What the player is told.
---@param ban mw.Ban
---@return string
function bans.word(ban)
  local ending = ban.ends and os.date("! until %Y-%m-%d %H:%M:%S UTC", ban.ends) or ""
  return ("You are banned from this server%s%s"):format(ending, ban.reason ~= "" and ": " .. ban.reason or ".")
end

return bans
