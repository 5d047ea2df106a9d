--- A pass is the part of an invite that gets its holder past the password and the allow list until it expires. The
--- server keeps no list of passes: each is its expiry time and a MAC, under a key derived from the server's own key,
--- with a saved salt. Changing the salt revokes them all.
local crypto = require "moonwire.crypto"
local format_date = require "moonwire.shared.format_date"
local invite = require "moonwire.shared.invite"
local phrase = require "moonwire.shared.phrase"
local sql = require "moonwire.node.store.sql"

local MAC_BYTES = 8

---@class mw.Passes
---@field root string derived from the server's key
local Passes = {}
Passes.__index = Passes

---@param secret string
---@return mw.Passes
function Passes.new(secret) return setmetatable({ root = crypto.mac(secret, "moonwire passes") }, Passes) end

--- Returns the MAC's key. A game that has come from another host keeps that host's, so its players' passes still hold.
---@return string
function Passes:key() return sql.fact "pass_key" or self.root end

---@param ends integer seconds since 1970
---@param account string? makes a pass for a move: only this account can use it, and only in place of the password
---@return string
function Passes:issue(ends, account)
  local salt, head = sql.raw_fact "pass_salt" or "", (">I4"):pack(ends)
  return head .. crypto.mac(self:key(), head .. salt .. (account or "")):sub(1, MAC_BYTES)
end

function Passes:revoke_all() sql.put("facts", "pass_salt", { crypto.random() }) end

--- Checks a pass. It compares hashes of the passes, so that its timing tells a guesser nothing.
---@param pass any
---@param account string
---@return "invite"|"move"|nil kind nil if the pass is not valid
---@return mw.Text? problem
function Passes:check(pass, account)
  local ends = type(pass) == "string" and #pass == 4 + MAC_BYTES and invite.ends(pass) or 0
  local function is_for(bearer) return ends > 0 and crypto.hash(self:issue(ends, bearer)) == crypto.hash(pass) end
  local kind = is_for(nil) and "invite" or is_for(account) and "move"
  if not kind then return nil, phrase.built_in "join_invite_withdrawn" end
  if os.time() < ends then return kind end
  return nil, phrase.built_in("join_invite_expired", { time = format_date("%F %T UTC", ends) })
end

return Passes
