--- Records which account each name belongs to. A name that a player chose is theirs until an operator releases it. A
--- generated name, such as a bot's, is recorded so that commands can find its player, but is not reserved.
local db = require "moonwire.sys.db"
local names = require "moonwire.shared.names"
local sql = require "moonwire.node.store.sql"

--- An account that takes one more name gives up the one that it used longest ago.
local MAX_NAMES = 10

local claims = {}

---@class mw.Claim
---@field account integer its id
---@field name string
---@field chosen boolean

---@param account integer
---@param name string
local function forget(account, name) db.write("DELETE FROM names WHERE account = ? AND name = ?", account, name) end

--- Finds the recorded names that look like this word, and whose they are.
---@param word string
---@return mw.Claim[]
function claims.find(word)
  local exact, folded = names.skeletons_of_word(word)
  local query = "SELECT account, name, chosen FROM names WHERE exact = ? OR folded = ? ORDER BY account"
  local found = exact and db.read(query, exact, folded) or {}
  for index, row in ipairs(found) do
    found[index] = { account = row[1], name = row[2], chosen = row[3] == 1 }
  end
  return found
end

--- Records that an account has joined under a name. Its earlier generated names are forgotten.
---@param account integer
---@param name string
---@param is_chosen boolean
function claims.record(account, name, is_chosen)
  local own = db.read("SELECT name, chosen, used FROM names WHERE account = ? ORDER BY used DESC", account)
  if own[1] and own[1][1] == name and (own[1][2] == 1 or not is_chosen) then return end
  local kept = 1
  for _, row in ipairs(own) do
    if row[1] == name then
      is_chosen = is_chosen or row[2] == 1
    elseif row[2] == 1 and kept < MAX_NAMES then
      kept = kept + 1
    else
      forget(account, row[1])
    end
  end
  local exact, folded = names.skeletons(name)
  sql.put("names", account, name, exact, folded, is_chosen and 1 or 0, own[1] and own[1][3] + 1 or 0)
end

---@param claim mw.Claim
function claims.release(claim) forget(claim.account, claim.name) end

return claims
