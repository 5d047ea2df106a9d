--- Passes, which let whoever has an invite past the password and the allow list for a while. The server keeps no list
--- of them: each is its end, sealed with a key that comes from the server's own and from a saved salt.
local crypto = require "moonwire.crypto"
local database = require "moonwire.node.store.database"
local invite = require "moonwire.shared.invite"

local SEAL_BYTES = 8

local passes = {}

local root = ""

---@param secret string the server's key
function passes.start(secret) root = crypto.mac(secret, "moonwire passes") end

---@param ends integer seconds since 1970
---@param account string? makes it a pass for a move, which gets only this account, and only past the password
---@return string
function passes.issue(ends, account)
  local salt, head = database.value "SELECT value FROM facts WHERE name = 'pass_salt'" or "", (">I4"):pack(ends)
  return head .. crypto.mac(root, head .. salt .. (account or "")):sub(1, SEAL_BYTES)
end

function passes.revoke_all() database.put("facts", "pass_salt", { crypto.random() }) end

--- Comparing hashes tells a guesser nothing by its timing.
---@param pass any
---@param account string
---@return "invite"|"move"|nil kind nil if it is no good
---@return string? problem
function passes.check(pass, account)
  local ends = type(pass) == "string" and #pass == 4 + SEAL_BYTES and invite.ends(pass) or 0
  local function is_for(bearer) return ends > 0 and crypto.hash(passes.issue(ends, bearer)) == crypto.hash(pass) end
  local kind = is_for(nil) and "invite" or is_for(account) and "move"
  if not kind then return nil, "This invite was withdrawn. Ask for a new one." end
  if os.time() < ends then return kind end
  return nil, ("This invite expired at %s. Ask for a new one."):format(os.date("!%Y-%m-%d %H:%M:%S UTC", ends))
end

return passes
