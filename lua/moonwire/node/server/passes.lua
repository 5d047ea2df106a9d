--- A pass is the part of an invite that gets its holder past the password and the allow list until it expires. The
--- server keeps no list of passes: each is its expiry time and a MAC, under a key derived from the server's own key,
--- with a saved salt. Changing the salt revokes them all. Each moderator's passes have a second salt of their own.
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

---@return table<string, string> by the name of each moderator who has issued a pass
local function moderator_salts() return sql.fact "moderator_salts" or {} end

---@param self mw.Passes
---@param ends integer
---@return fun(tie: string?): string issue takes the account or the moderator's salt that the pass is tied to
local function make_issuer(self, ends)
  local key, salt, head = self:key(), sql.raw_fact "pass_salt" or "", (">I4"):pack(ends)
  return function(tie) return head .. crypto.mac(key, head .. salt .. (tie or "")):sub(1, MAC_BYTES) end
end

---@param ends integer seconds since 1970
---@param account string? makes a pass for a move: only this account can use it, and only in place of the password
---@return string
function Passes:issue(ends, account) return make_issuer(self, ends)(account) end

--- Issues a pass that can be revoked together with the others of this moderator.
---@param moderator string
---@param ends integer
---@return string
function Passes:issue_as(moderator, ends)
  local salts = moderator_salts()
  if not salts[moderator] then
    salts[moderator] = crypto.random()
    sql.set_fact("moderator_salts", salts)
  end
  return make_issuer(self, ends)(salts[moderator])
end

function Passes:revoke_all()
  sql.put("facts", "pass_salt", { crypto.random() })
  sql.set_fact("moderator_salts", nil)
end

---@param moderator string
---@return boolean had_any
function Passes:revoke_those_of(moderator)
  local salts = moderator_salts()
  if not salts[moderator] then return false end
  salts[moderator] = nil
  sql.set_fact("moderator_salts", salts)
  return true
end

--- Checks a pass. It compares hashes of the passes, so that its timing tells a guesser nothing.
---@param pass any
---@param account string
---@return "invite"|"move"|nil kind nil if the pass is not valid
---@return mw.Text? problem
function Passes:check(pass, account)
  local ends = type(pass) == "string" and #pass == 4 + MAC_BYTES and invite.ends(pass) or 0
  local issue = make_issuer(self, ends)
  local function is_tied_to(tie) return ends > 0 and crypto.hash(issue(tie)) == crypto.hash(pass) end
  local kind = is_tied_to(nil) and "invite" or is_tied_to(account) and "move"
  for _, salt in pairs(kind and {} or moderator_salts()) do
    kind = kind or is_tied_to(salt) and "invite"
  end
  if not kind then return nil, phrase.built_in "join_invite_withdrawn" end
  if os.time() < ends then return kind end
  return nil, phrase.built_in("join_invite_expired", { time = format_date("%F %T UTC", ends) })
end

return Passes
