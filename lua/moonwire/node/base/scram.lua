--- The password scheme, in which a password never crosses the wire and is never stored. It is SCRAM (RFC 5802) with
--- Argon2id:
---
---   key       Argon2id of the password and the server's salt. It is slow, and the client does it
---   verifier  the hash of the key, which is all that the server keeps
---   proof     the key, masked by a MAC of both ends' public keys under the verifier
---
--- So a proof is of no use to another server or for another account, and checking one costs the server two hashes.
local crypto = require "moonwire.crypto"
local text = require "moonwire.text"

local KEY_BYTES, ARGON2_SALT_BYTES = 32, 16

local scram = {}

---@return string
function scram.new_salt() return text.hex(crypto.random()) end

--- Returns the fast hash that Argon2id is given in place of the password itself.
---@param salt string
---@param plain string
---@return string
function scram.digest(salt, plain) return crypto.hash(salt .. plain) end

--- Derives the key with Argon2id, which takes about a tenth of a second.
---@param salt string
---@param digest string
---@return string key
function scram.stretch(salt, digest) return crypto.stretch(digest, text.unhex(salt):sub(1, ARGON2_SALT_BYTES)) end

--- Starts deriving the key on another thread.
---@param salt string
---@param digest string
---@return mw.Stretching
function scram.stretch_later(salt, digest)
  return crypto.stretch_later(digest, text.unhex(salt):sub(1, ARGON2_SALT_BYTES))
end

---@param key string
---@return string
function scram.verifier(key) return crypto.hash(key) end

--- XORs the bytes with a pad, so that masking twice gives them back.
---@param bytes string
---@param verifier string
---@param both_keys string
---@return string
local function mask(bytes, verifier, both_keys)
  local pad = crypto.mac(text.unhex(verifier), both_keys)
  return (bytes:gsub("()(.)", function(at, char) return string.char(char:byte() ~ pad:byte(at)) end))
end

---@param key string
---@param server_key string
---@param client_key string
---@return string proof
function scram.prove(key, server_key, client_key)
  local verifier = scram.verifier(key)
  return mask(key, verifier, server_key .. client_key)
end

---@param proof string
---@param verifier string
---@param server_key string
---@param client_key string
---@return boolean
function scram.check(proof, verifier, server_key, client_key)
  return #proof == KEY_BYTES and scram.verifier(mask(proof, verifier, server_key .. client_key)) == verifier
end

return scram
