--- What the server offers its clients: for each running mod, the hash of its client half and its ids on the wire.
---
--- An offer has a serial number, which changes with the client half. A hello counts only for the serial that it quotes,
--- so a hello that crosses a reload on its way is never taken to be about the new build.
local copy = require "moonwire.node.base.copy"
local plain = require "moonwire.sys.plain"

--- A welcome includes the indexes of up to this size, which spares a first-time player a round trip.
local MAX_INCLUDED_INDEX_BYTES = 2048

---@class mw.Offer: mw.Ids
---@field name string
---@field version string
---@field hash string of the client half's index
---@field index_size integer
---@field index string? the index itself, in a welcome
---@field size integer of the client half's files
---@field serial integer

---@class mw.Offers
---@field running mw.Running
---@field by_name table<string, mw.Offer>
---@field last_serial integer
local Offers = {}
Offers.__index = Offers

---@param server mw.Server
---@return mw.Offers
function Offers.new(server) return setmetatable({ running = server.running, by_name = {}, last_serial = 0 }, Offers) end

---@return mw.Offer[] offers in load order
function Offers:list()
  local list = {}
  for index, mod in ipairs(self.running.list) do
    list[index] = self.by_name[mod.name]
  end
  return list
end

--- Lists the offers for a client that has just joined.
---@return mw.Offer[]
function Offers:for_welcome()
  local list = self:list()
  for place, mod in ipairs(self.running.list) do
    local index = mod.snapshot.client_blobs[""]
    list[place] = copy(list[place])
    list[place].index = index.size <= MAX_INCLUDED_INDEX_BYTES and index.data or nil
  end
  return list
end

--- Returns the control message that gives a client the current list. An offer that it has already is only named.
---@param after integer `last_serial` as it was when the clients were last told
---@return string
function Offers:message(after)
  local list = {}
  for index, offer in ipairs(self:list()) do
    list[index] = offer.serial > after and offer or offer.name
  end
  return plain.encode("mods", "mods", list)
end

--- Makes a new offer for a generation, unless the current one already describes it.
---@param mod mw.Generation
---@return boolean changed
function Offers:update(mod)
  local current, found, uses = self.by_name[mod.name], mod.snapshot, table.concat(mod.uses, " ")
  local later = mod.later[1] and table.concat(mod.later, " ")
  if current and current.hash == found.client_hash and current.uses == uses and current.later == later then
    return false
  end
  local tables = {}
  for name, layout in pairs(mod.layout.tables) do
    tables[name] = not layout.hidden and layout.id or nil
  end
  self.last_serial = self.last_serial + 1
  self.by_name[mod.name] = {
    name = mod.name,
    version = found.manifest.version,
    hash = found.client_hash,
    index_size = found.client_blobs[""].size,
    size = found.client_size,
    serial = self.last_serial,
    uses = uses,
    later = later,
    tables = tables,
    messages = mod.layout.messages,
  }
  return true
end

---@param name string
function Offers:remove(name) self.by_name[name] = nil end

--- Whether a client has yet to report that it has the current build of a mod.
---@param session mw.Session
---@param name string
---@return boolean
function Offers:is_outdated(session, name)
  local report = session.copies[name].report
  return not report or report.serial ~= self.by_name[name].serial or report.status == "stale"
end

return Offers
