--- What a database records of its game's hosts. base/warrant.lua explains reigns.
local crypto = require "moonwire.crypto"
local invite = require "moonwire.shared.invite"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"
local warrant_chain = require "moonwire.node.base.warrant_chain"

---@class mw.Successor a standby that holds a warrant, and so may have taken the game over
---@field name string
---@field invite string
---@field warrant mw.Warrant
---@field has_taken_over boolean? that is known for certain

---@class mw.Reign
---@field game string? none until the game first has a standby
---@field number integer
---@field predecessor string? the address or the invite of the host that this server took the game over from
---@field chain mw.WarrantChain? if it was taken over
---@field accepted string? the key of the standby that the operator has accepted
---@field successor mw.Successor?

local reign = {}

---@return mw.Reign
function reign.read() return sql.fact "reign" or { number = 1 } end

---@param record mw.Reign
function reign.write(record)
  record.game = record.game or text.hex(crypto.random())
  sql.set_fact("reign", record)
end

--- Returns the game's chain, if that leads to this host. Data that was copied to a server with another key has none.
---@param host_key string in hex
---@return mw.WarrantChain
function reign.chain(host_key)
  local record = sql.fact "reign"
  return type(record) == "table" and warrant_chain.founder(record.chain, host_key) and record.chain or {}
end

--- Whether this data is of a game that was taken over from this host, and has had no standby of its own since.
---@param own mw.Reign
---@param host mw.Target
---@return boolean
function reign.has_succeeded(own, host) return own.predecessor == invite.write(host) and not own.successor end

--- Makes this copy of the game the latest again, whatever its successor has done.
function reign.reclaim()
  local record = reign.read()
  record.number, record.successor, record.accepted = assert(record.successor).warrant.reign + 1, nil, nil
  reign.write(record)
end

--- Returns the later of this server's reign and the one that a standby reports for its own data. A warrant must be for
--- a later one still, or that old data would look as if the standby had used the warrant.
---@param own mw.Reign
---@param game any
---@param number any
---@return integer
function reign.latest(own, game, number)
  local is_same_game = game == own.game and math.type(number) == "integer" and number < 1 << 52
  return is_same_game and math.max(own.number, number) or own.number
end

--- Whether what a standby says of its own data shows that it has used its warrant.
---@param successor mw.Successor
---@param game any
---@param number any
---@return boolean
function reign.has_begun(successor, game, number)
  return game == successor.warrant.game and math.type(number) == "integer" and number >= successor.warrant.reign
end

return reign
