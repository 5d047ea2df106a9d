--- An invite is "mw1-" and base64url. Its bytes are the start of the server's key, its direct address, its relay's,
--- maybe a pass, and a checksum. An address is the byte 0 for none. Otherwise it is one of these, and then a port:
--- 255 and an IPv4 address; 254 and an IPv6 address; or a length and that many bytes of a name.
---
--- A *link* is the URL of a page for browsers, with an invite as its fragment. It can be given wherever an invite can.
local address = require "moonwire.shared.address"
local crypto = require "moonwire.crypto"
local text = require "moonwire.text"

local KEY_BYTES, PASS_BYTES, CHECK_BYTES, IPV4, IPV6 = 16, 12, 2, 255, 254

local invite = { KEY_BYTES = KEY_BYTES }

---@class mw.Target where to join
---@field direct mw.Address?
---@field relay mw.Address?
---@field key string? or its start; an invite has one
---@field web string? the URL of the page at which browsers join
---@field pass string? when it ends, in four bytes of seconds since 1970, and the server's MAC of that

---@param body string
---@return string
local function checksum(body) return crypto.mac(("\0"):rep(32), body):sub(1, CHECK_BYTES) end

--- An IPv6 address with a zone is written as a name, which keeps the zone.
---@param where mw.Address?
---@return string
local function pack_address(where)
  if not where then return "\0" end
  local packed = not address.has_zone(where.host) and address.pack_ip(where.host)
  if not packed then return (">s1I2"):pack(where.host, where.port) end
  if address.is_ipv4(packed) then return (">Bc4I2"):pack(IPV4, packed:sub(-4), where.port) end
  return (">Bc16I2"):pack(IPV6, packed, where.port)
end

--- Raises if it is cut short, or is no address.
---@param body string
---@param at integer
---@return mw.Address?
---@return integer after
local function unpack_address(body, at)
  local kind = body:byte(at)
  if kind == 0 then return nil, at + 1 end
  local host, port, after = (kind == IPV4 and ">xc4I2" or kind == IPV6 and ">xc16I2" or ">s1I2"):unpack(body, at)
  if kind == IPV4 then host = ("%d.%d.%d.%d"):format(host:byte(1, 4)) end
  if kind == IPV6 then host = address.unpack_ip(host) end
  return assert(address.parse(address.show { host = host, port = port })), after
end

--- Writes what `read` takes: an invite if the target has a key, and otherwise an address.
---@param target mw.Target
---@return string
function invite.write(target)
  if not target.key then return address.show(target.direct) end
  local body = target.key:sub(1, KEY_BYTES) .. pack_address(target.direct) .. pack_address(target.relay)
  body = body .. (target.pass or "")
  return "mw1-" .. crypto.base64(body .. checksum(body))
end

--- Like `write`, but gives a link if browsers can reach the target.
---@param target mw.Target
---@return string
function invite.write_link(target)
  return (target.web and target.key and target.web .. "#" or "") .. invite.write(target)
end

---@param code string
---@return mw.Target
local function decode(code)
  local bytes = assert(crypto.unbase64(code))
  local body = bytes:sub(1, -CHECK_BYTES - 1)
  assert(body .. checksum(body) == bytes)
  local direct, middle = unpack_address(body, KEY_BYTES + 1)
  local relay, after = unpack_address(body, middle)
  local pass = body:sub(after)
  assert((direct or relay) and (pass == "" or #pass == PASS_BYTES))
  return { key = body:sub(1, KEY_BYTES), direct = direct, relay = relay, pass = pass ~= "" and pass or nil }
end

---@param page string
---@param fragment string
---@return mw.Target?
---@return string? problem
local function read_link(page, fragment)
  if not fragment:find "^[Mm][Ww]%d+%-" then
    return nil, 'that link has no invite after its "#"; ask for it again, and copy all of it'
  end
  local target, problem = invite.read(fragment)
  if target then target.web = address.parse_url(page) end
  return target, problem
end

--- Takes an address, an invite or a link; also one with its command, or that a chat program has wrapped, quoted or
--- capitalised. Nothing like an invite is taken for a host's name, since looking that up would give its pass
--- away.
---@param word any
---@return mw.Target?
---@return string? problem
function invite.read(word)
  local bare = type(word) == "string" and #word <= 1000 and word:gsub("^.*join%s", ""):gsub("[%s`'\"<>]", "") or ""
  local page, fragment = bare:match "^(%a+://[^#]*)#?(.*)$"
  if page then return read_link(page, fragment) end
  local format, code = bare:match "^[Mm][Ww](%d+)%-([%w_%-]+)%.?$"
  if not code and #bare > 2 * KEY_BYTES and bare:find "^[%w_%-]+$" and bare:find "%u" then
    format, code = "1", bare
  end
  if not code or #code < KEY_BYTES then
    local direct = address.parse(type(word) == "string" and text.trim(word))
    if direct then return { direct = direct } end
    local problem = '"%s" is neither an invite nor an address; write HOST, HOST:PORT or [IPV6]:PORT'
    return nil, problem:format(text.cut(text.clean(tostring(word)), 100))
  end
  if format ~= "1" then return nil, "that invite is from a newer Moonwire; update this one" end
  local ok, target = pcall(decode, code)
  if ok then return target end
  return nil, "that invite is damaged, or was cut short; ask for it again, and copy all of it"
end

---@param pass string
---@return integer seconds since 1970
function invite.ends(pass) return ((">I4"):unpack(pass)) end

--- Drops an invite's pass if it has expired, so that the player can still join a server that needs none.
---@param target mw.Target
---@return mw.Target
function invite.without_old_pass(target)
  if not target.pass or os.time() < invite.ends(target.pass) then return target end
  return { direct = target.direct, relay = target.relay, key = target.key }
end

--- Adds the target to the options of a node's `join`.
---@param target mw.Target
---@param join table
---@return table join
function invite.apply(target, join)
  join.host, join.port = (target.direct or {}).host, (target.direct or {}).port
  join.relay, join.pass, join.server_key = target.relay, target.pass, target.key or join.server_key
  join.web = target.web
  return join
end

--- Names the target for people, without giving its pass away.
---@param target mw.Target
---@return string
function invite.describe(target)
  if not target.relay then return address.show(target.direct) end
  return "a host at the relay " .. address.show(target.relay)
end

return invite
