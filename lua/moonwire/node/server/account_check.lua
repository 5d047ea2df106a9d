--- Checks the accounts, their names and the indexes of both, a few rows at each tick. It is for a database that has too
--- many accounts to check at the start. Each slice is one statement, so players may join between two slices.
local Database = require "moonwire.node.store.database"
local db = require "moonwire.sys.db"
local errors = require "moonwire.node.base.errors"
local sql = require "moonwire.node.store.sql"
local time = require "moonwire.sys.time"

--- A step has up to this many slices. On a real clock, it also ends once it has taken as long as a chore's step may.
local ROWS_PER_SLICE, SLICES_PER_STEP = 100, 20

--- For each table, its indexes, and the condition that finds the entry of the row `own` in each.
local TABLES = {
  {
    name = "accounts",
    { "accounts_by_key", "key = own.key" },
    { "accounts_by_key_start", "substr(key, 1, 8) = substr(own.key, 1, 8)" },
    { "accounts_with_roles", "roles != '' AND id = own.id", only_if = "own.roles != ''" },
  },
  {
    name = "names",
    { "sqlite_autoindex_names_1", "(account, name) = (own.account, own.name)" },
    { "names_by_exact", "(exact, has_role, chosen, account) = (own.exact, own.has_role, own.chosen, own.account)" },
    { "names_by_folded", "(folded, has_role, chosen, account) = (own.folded, own.has_role, own.chosen, own.account)" },
  },
}

---@class mw.AccountCheck
---@field outbox mw.Outbox
---@field table integer? which of TABLES is being checked; nil while no check is under way
---@field last integer the last rowid of that table that has been checked
---@field found table<string, true> the damage so far
---@field is_unsafe boolean the damage may hide that an account exists, or that a name is taken
local AccountCheck = {}
AccountCheck.__index = AccountCheck

---@param outbox mw.Outbox
---@return mw.AccountCheck
function AccountCheck.new(outbox)
  return setmetatable({ outbox = outbox, last = 0, found = {}, is_unsafe = false }, AccountCheck)
end

--- Makes the query for the slice after a rowid. It gives the number of rows, the last rowid, how many of them fail
--- their checksums, and how many each index lacks.
---@param checked table one of TABLES
---@return string
local function slice_query(checked)
  local LACKS = "total(%s AND NOT EXISTS (SELECT 1 FROM %s INDEXED BY %s WHERE %s AND rowid = own.place))"
  local sums = { ("total(checksum IS NOT checksum(%s))"):format(sql.COLUMNS[checked.name]) }
  for _, index in ipairs(checked) do
    sums[#sums + 1] = LACKS:format(index.only_if or "1", checked.name, index[1], index[2])
  end
  local slice = ("SELECT rowid AS place, * FROM %s WHERE rowid > ?1 ORDER BY rowid LIMIT %d"):format(
    checked.name,
    ROWS_PER_SLICE
  )
  return ("SELECT count(*), coalesce(max(place), ?1), %s FROM (%s) AS own"):format(table.concat(sums, ", "), slice)
end

--- Logs each kind of damage once.
---@param self mw.AccountCheck
---@param damage string
---@param is_unsafe boolean
local function report(self, damage, is_unsafe)
  self.is_unsafe = self.is_unsafe or is_unsafe
  if self.found[damage] then return end
  self.found[damage] = true
  local meanwhile = is_unsafe and ". Until then, nobody gets a new account or a new name" or ""
  self.outbox:log("error", nil, ("the database is damaged (%s); put a backup in its place%s"):format(damage, meanwhile))
end

---@param index string
---@return string
local function lack_in(index) return ("the index %s lacks a row"):format(index) end

--- Damage to a row of `accounts`, or to one of its two indexes of keys, is also caught whenever that account is looked
--- up, so it need not keep other players out.
---@param self mw.AccountCheck
local function check_slice(self)
  local checked = TABLES[self.table]
  local sums, is_names = db.read(slice_query(checked), self.last)[1], checked.name == "names"
  local rows, last = sums[1], sums[2]
  if rows > 0 and last <= self.last then error(("the rows of %s are out of order"):format(checked.name), 0) end
  if not is_names and last ~= self.last + rows then report(self, "an account is missing", false) end
  if sums[3] > 0 then report(self, ("a row of %s does not match its checksum"):format(checked.name), is_names) end
  for place, index in ipairs(checked) do
    if sums[3 + place] > 0 then report(self, lack_in(index[1]), is_names) end
  end
  if self.found[lack_in "accounts_by_key"] and self.found[lack_in "accounts_by_key_start"] then
    report(self, "neither index of the accounts' keys is whole", true)
  end
  self.last = last
  if rows > 0 then return end
  self.table, self.last = TABLES[self.table + 1] and self.table + 1, 0
  if not self.table and not next(self.found) then
    self.outbox:log("info", nil, "the accounts are checked, and sound")
  end
end

--- Begins the check, unless the start has checked everything.
---@param count integer how many accounts there are
function AccountCheck:start(count) self.table = count > Database.MAX_CHECKED_ACCOUNTS and 1 or nil end

--- Checks the next rows, if a check is under way.
---@param seconds number how long that may take
function AccountCheck:step(seconds)
  if not self.table then return end
  time.stay_awake()
  local deadline = time.monotonic() + seconds
  for _ = 1, SLICES_PER_STEP do
    local ok, problem = errors.catch(check_slice, self)
    if not ok then
      self.table = nil
      report(self, ("the accounts cannot be read: %s"):format(problem), true)
    end
    if not self.table or time.monotonic() >= deadline then return end
  end
end

return AccountCheck
