--- A warrant is a host's signed word that the server with a certain key may succeed it. A *reign* is one host's time
--- with a game, and reigns are numbered upwards, so that any two copies of a game can tell which is the later.
local crypto = require "moonwire.crypto"
local text = require "moonwire.text"

---@class mw.Warrant
---@field game string a random name that the game keeps from host to host, as 64 hex digits
---@field reign integer the number of the successor's reign
---@field key string the successor's, in hex
---@field signature string it differs each time, so it also tells two warrants apart

local warrant = {}

---@param of {game: string, reign: integer, key: string}
---@return string
local function signed_text(of) return ("moonwire warrant 1 %s %d %s"):format(of.game, of.reign, of.key) end

---@param secret string the host's key
---@param game string
---@param reign integer
---@param key string
---@return mw.Warrant
function warrant.issue(secret, game, reign, key)
  local issued = { game = game, reign = reign, key = key }
  issued.signature = crypto.sign(secret, signed_text(issued))
  return issued
end

--- Whether a value from the network is a warrant that this host signed.
---@param value any
---@param host_key string in hex
---@return boolean
function warrant.is_from(value, host_key)
  return type(value) == "table"
    and text.is_hash(value.game)
    and math.type(value.reign) == "integer"
    and value.reign > 0
    and value.reign < 1 << 53
    and text.is_hash(value.key)
    and type(value.signature) == "string"
    and crypto.verifies(text.unhex(host_key), signed_text(value), value.signature)
end

return warrant
