--- Reads and writes the out-of-band datagrams of core/link/out_of_band.h, for the program's own sockets.
local address = require "moonwire.shared.address"

local MARK, HEADER, MESSAGE = "\xFF\xFFMW", "c4Bc8", "c4Bc8Bc16c32c16c16c18c18"
local QUERY, PAGE = ">c4Bc8I2c16", ">c4Bc8I2I2I4"

local out_of_band = { MAX_BYTES = 1200, MESSAGE_BYTES = MESSAGE:packsize(), QUERY_BYTES = QUERY:packsize() }
out_of_band.ROOM_BYTES, out_of_band.TOKEN_BYTES = 16, 8

local KINDS = { "query", "page", "list", "challenge", "open", "opened", "call", "ring", "answer", "matched" }
KINDS[18] = "site"
local NUMBERS, RELAYED = {}, MARK .. "\13"
for number, kind in pairs(KINDS) do
  NUMBERS[kind] = number
end

out_of_band.UNLISTED, out_of_band.LISTED, out_of_band.CLOSING = 0, 1, 2
out_of_band.YES, out_of_band.WAIT, out_of_band.ABSENT, out_of_band.FULL = 0, 1, 2, 3

---@class mw.OutOfBand
---@field kind string
---@field token string
---@field [string] any

---@class mw.Sender
---@field ip string
---@field port integer
---@field route string? what a socket sends by
---@field session integer? in its place, for a browser: its session at the gateway

--- The token of the call that a datagram belongs to, if it is one for a relay to forward.
---@param datagram string
---@return string? token
---@return string? inner the datagram that it carries
function out_of_band.relayed_call(datagram)
  if datagram:sub(1, #RELAYED) ~= RELAYED or #datagram < HEADER:packsize() then return nil end
  return datagram:sub(#RELAYED + 1, HEADER:packsize()), datagram:sub(HEADER:packsize() + 1)
end

--- Writes what `relayed_call` reads.
---@param token string
---@param inner string
---@return string
function out_of_band.relayed(token, inner) return RELAYED .. token .. inner end

--- Reads a query, a page or a relay message.
---@param datagram string
---@return mw.OutOfBand? none if it is malformed, or of another kind
function out_of_band.read(datagram)
  local kind = datagram:sub(1, #MARK) == MARK and KINDS[datagram:byte(#MARK + 1)]
  if kind == "query" or kind == "list" or kind == "site" then
    if #datagram < out_of_band.QUERY_BYTES then return nil end
    local _, _, token, offset, room = QUERY:unpack(datagram)
    return { kind = kind, token = token, offset = offset, room = room }
  elseif kind == "page" and #datagram >= PAGE:packsize() then
    local _, _, token, offset, size, edition, after = PAGE:unpack(datagram)
    return { kind = kind, token = token, offset = offset, size = size, edition = edition, part = datagram:sub(after) }
  elseif kind and #datagram == out_of_band.MESSAGE_BYTES then
    local _, _, token, flag, cookie, key, proof, subject, outside, inside = MESSAGE:unpack(datagram)
    local message = { kind = kind, token = token, flag = flag, cookie = cookie, key = key, proof = proof }
    message.subject, message.outside, message.inside = subject, outside, inside
    return message
  end
end

--- Writes a relay message. The fields that are left out become zeros.
---@param kind string
---@param token string
---@param fields table<string, any>
---@return string
function out_of_band.message(kind, token, fields)
  local cookie, key, proof, subject = fields.cookie or "", fields.key or "", fields.proof or "", fields.subject or ""
  local outside, inside = fields.outside or "", fields.inside or ""
  return MESSAGE:pack(MARK, NUMBERS[kind], token, fields.flag or 0, cookie, key, proof, subject, outside, inside)
end

--- Writes a query, padded so that its answer may be a whole page.
---@param kind "query"|"list"|"site"
---@param token string
---@param offset integer
---@param room string?
---@return string
function out_of_band.query(kind, token, offset, room)
  return ("c" .. out_of_band.MAX_BYTES):pack(QUERY:pack(MARK, NUMBERS[kind], token, offset, room or ""))
end

--- Writes the page of `whole` that a query asks for. The page is no larger than the query.
---@param query mw.OutOfBand
---@param query_bytes integer
---@param whole string
---@param edition integer
---@return string
function out_of_band.page(query, query_bytes, whole, edition)
  local offset, size = math.min(query.offset, #whole), math.min(query_bytes, out_of_band.MAX_BYTES) - PAGE:packsize()
  return PAGE:pack(MARK, NUMBERS.page, query.token, offset, #whole, edition) .. whole:sub(offset + 1, offset + size)
end

--- Packs an address as a relay message holds it.
---@param sender mw.Sender
---@return string
function out_of_band.pack_address(sender) return (">c16I2"):pack(assert(address.pack_ip(sender.ip)), sender.port) end

return out_of_band
