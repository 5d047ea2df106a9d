--- Records which account each name belongs to. A name that a player chose is theirs until an operator releases it. A
--- generated name, such as a bot's, is recorded so that commands can find its player, but is not reserved.
---
--- Any number of accounts may have had one generated name, so each query reads only a few entries of an index.
local db = require "moonwire.sys.db"
local names = require "moonwire.shared.names"
local sql = require "moonwire.node.store.sql"

--- An account that takes one more name gives up the one that it used longest ago.
local MAX_NAMES = 10

--- The conditions on one skeleton, in the order of its index. The strongest claims come first.
local FROM_STRONGEST =
  "%s = ? AND (has_role, chosen) >= (?, ?) ORDER BY has_role DESC, chosen DESC, account DESC LIMIT ?"
local BY_EXACT, BY_FOLDED = FROM_STRONGEST:format "exact", FROM_STRONGEST:format "folded"

--- The weakest `has_role` and `chosen` that each kind of search takes.
local WEAKEST = { any = { 0, 0 }, chosen = { 0, 1 }, role = { 1, 0 } }

local claims = {}

---@class mw.Claim
---@field account integer its id
---@field name string

---@param account integer
---@param name string
local function forget(account, name) db.write("DELETE FROM names WHERE account = ? AND name = ?", account, name) end

--- Finds the accounts that have had a name with either skeleton.
---@param exact string
---@param folded string
---@param weakest "any"|"chosen"|"role" "chosen" also takes any name of an account with a role, and "role" only those
---@param limit integer on the names that are read for each skeleton
---@return mw.Claim[] claims one for each account
---@return boolean may_have_more the limit was reached
function claims.find(exact, folded, weakest, limit)
  local found, is_found, least, may_have_more = {}, {}, WEAKEST[weakest], false
  for index, condition in ipairs { BY_EXACT, BY_FOLDED } do
    local rows = sql.checked("names", condition, index == 1 and exact or folded, least[1], least[2], limit)
    may_have_more = may_have_more or #rows == limit
    for _, row in ipairs(rows) do
      if not is_found[row[1]] then found[#found + 1] = { account = row[1], name = row[2] } end
      is_found[row[1]] = true
    end
  end
  return found, may_have_more
end

--- Finds another account that holds a name with either skeleton.
---@param exact string
---@param folded string
---@param weakest "chosen"|"role"
---@param except integer? an account
---@return mw.Claim?
function claims.find_holder(exact, folded, weakest, except)
  for _, claim in ipairs(claims.find(exact, folded, weakest, MAX_NAMES + 1)) do
    if claim.account ~= except then return claim end
  end
end

--- Records that an account has joined under a name. Its earlier generated names are forgotten.
---@param account mw.Account
---@param is_chosen boolean
function claims.record(account, is_chosen)
  local own, name, kept = sql.checked("names", "account = ? ORDER BY used DESC", account.id), account.name, 1
  for index, row in ipairs(own) do
    local was_chosen = row[5] == 1
    if row[2] == name then
      if index == 1 and (was_chosen or not is_chosen) then return end
      is_chosen = is_chosen or was_chosen
    elseif was_chosen and kept < MAX_NAMES then
      kept = kept + 1
    else
      forget(account.id, row[2])
    end
  end
  local exact, folded = names.skeletons(name)
  local used, has_role = own[1] and own[1][6] + 1 or 0, next(account.roles) and 1 or 0
  sql.put("names", account.id, name, exact, folded, is_chosen and 1 or 0, used, has_role)
end

--- Marks an account's names after its roles have changed.
---@param account mw.Account
function claims.follow_roles(account)
  sql.update("names", "has_role", "?1", "account = ?2", next(account.roles) and 1 or 0, account.id)
end

--- Takes every name with either skeleton from its account.
---@param exact string
---@param folded string
function claims.release(exact, folded) db.write("DELETE FROM names WHERE exact = ? OR folded = ?", exact, folded) end

---@param account integer
function claims.release_all(account) db.write("DELETE FROM names WHERE account = ?", account) end

--- Finds the accounts that have had a name whose folded skeleton starts so.
---@param start string
---@param limit integer
---@return integer[] ids
function claims.starting_with(start, limit)
  local ids =
    sql.checked("names", "folded >= ?1 AND folded < ?2 ORDER BY folded LIMIT ?3", start, start .. "\u{10FFFF}", limit)
  for index, row in ipairs(ids) do
    ids[index] = row[1]
  end
  return ids
end

return claims
