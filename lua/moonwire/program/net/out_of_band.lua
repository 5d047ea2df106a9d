--- The datagrams of core/link/aside.h, for the program's own sockets.
local MARK, NOTE = "\xFF\xFFMW", "c4Bc8Bc16c32c16c6c6"
local QUERY, PAGE = ">c4Bc8I2c16", ">c4Bc8I2I2I4"

local aside = { MAX_BYTES = 1200, NOTE_BYTES = NOTE:packsize(), QUERY_BYTES = QUERY:packsize(), ROOM_BYTES = 16 }

local KINDS = { "query", "page", "list", "challenge", "open", "opened", "call", "ring", "answer", "matched", "punch" }
local NUMBERS = {}
for number, kind in ipairs(KINDS) do
  NUMBERS[kind] = number
end

aside.UNLISTED, aside.LISTED, aside.CLOSING = 0, 1, 2
aside.YES, aside.WAIT, aside.ABSENT, aside.FULL = 0, 1, 2, 3

---@class mw.Aside
---@field kind string
---@field token string
---@field [string] any

---@param datagram string
---@return boolean
function aside.is_one(datagram) return datagram:sub(1, #MARK) == MARK end

---@param datagram string
---@return mw.Aside? none if it is malformed
function aside.read(datagram)
  local kind = aside.is_one(datagram) and KINDS[datagram:byte(#MARK + 1)]
  if kind == "query" or kind == "list" then
    if #datagram < aside.QUERY_BYTES then return nil end
    local _, _, token, offset, room = QUERY:unpack(datagram)
    return { kind = kind, token = token, offset = offset, room = room }
  elseif kind == "page" and #datagram >= PAGE:packsize() then
    local _, _, token, offset, size, edition, after = PAGE:unpack(datagram)
    return { kind = kind, token = token, offset = offset, size = size, edition = edition, part = datagram:sub(after) }
  elseif kind and #datagram == aside.NOTE_BYTES then
    local _, _, token, flag, cookie, key, proof, _, inside = NOTE:unpack(datagram)
    return { kind = kind, token = token, flag = flag, cookie = cookie, key = key, proof = proof, inside = inside }
  end
end

---@param kind string
---@param token string
---@param fields table<string, any>
---@return string
function aside.note(kind, token, fields)
  local cookie, key, proof = fields.cookie or "", fields.key or "", fields.proof or ""
  return NOTE:pack(
    MARK,
    NUMBERS[kind],
    token,
    fields.flag or 0,
    cookie,
    key,
    proof,
    fields.outside or "",
    fields.inside or ""
  )
end

---@param kind "query"|"list"
---@param token string
---@param offset integer
---@param room string?
---@return string
function aside.query(kind, token, offset, room)
  return ("c" .. aside.MAX_BYTES):pack(QUERY:pack(MARK, NUMBERS[kind], token, offset, room or ""))
end

--- As much of it as fits the size of the query.
---@param query mw.Aside
---@param query_bytes integer
---@param whole string
---@param edition integer
---@return string
function aside.page(query, query_bytes, whole, edition)
  local offset, room = math.min(query.offset, #whole), math.min(query_bytes, aside.MAX_BYTES) - PAGE:packsize()
  return PAGE:pack(MARK, NUMBERS.page, query.token, offset, #whole, edition) .. whole:sub(offset + 1, offset + room)
end

---@class mw.Sender
---@field ip string
---@field port integer

--- In six bytes.
---@param sender mw.Sender
---@return string
function aside.place(sender)
  local a, b, c, d = sender.ip:match "(%d+)%.(%d+)%.(%d+)%.(%d+)"
  return (">BBBBI2"):pack(a, b, c, d, sender.port)
end

return aside
