---@meta moonwire.crypto
--- core/script/crypto.c. Keys have 32 bytes.
local crypto = {}

--- HMAC-SHA-256.
---@param key string
---@param message string
---@return string
function crypto.mac(key, message) end

--- X25519: the secret that is shared with this public key, or without one, the own public key.
---@param secret string
---@param public string?
---@return string? point nil for a weak key
function crypto.agree(secret, public) end

--- The alphabet for URLs, without padding.
---@param bytes string
---@return string
function crypto.base64(bytes) end

---@param text string
---@return string?
function crypto.unbase64(text) end

--- Argon2id. It takes about a tenth of a second.
---@param digest string 64 bytes
---@param salt string 16 bytes
---@return string key 32 bytes
function crypto.stretch(digest, salt) end

---@class mw.Stretching
---@field result fun(self: mw.Stretching, wait: boolean?): string? the key, once there is one

--- `stretch`, on a thread of its own.
---@param digest string
---@param salt string
---@return mw.Stretching
function crypto.stretch_later(digest, salt) end

--- 32 bytes.
---@return string
function crypto.random() end

--- SHA-256, in hex.
---@param data string
---@return string
function crypto.hash(data) end

--- Starts a SHA-256 of data that comes in parts. The function adds a part; given none, it returns the hash in hex.
---@return fun(part: string?): string
function crypto.hasher() end

--- Signs with a node's key.
---@param secret string
---@param message string
---@return string signature
function crypto.sign(secret, message) end

---@param public_key string
---@param message string
---@param signature string
---@return boolean
function crypto.verifies(public_key, message, signature) end

return crypto
