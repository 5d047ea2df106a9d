--- Network addresses as text: reading and writing them, and the ranges that bans and per-address limits use.
--- A packed IP address has 16 bytes, with IPv4 mapped into `::ffff:0:0/96`, as in core/os/socket.h.
local text = require "moonwire.text"

local MAPPED, MAX_NAME_BYTES = ("\0"):rep(10) .. "\xFF\xFF", 253
local MAX_URL_BYTES = 200

local address = { DEFAULT_PORT = 27650, HTTP_PORT = 27651, RELAY_PORT = 27652, WEB_PORT = 8080 }

---@alias mw.Address {host: string, port: integer} the host is a name or an IP address, without brackets

---@param word string
---@return string? four_bytes
local function pack_ipv4(word)
  local bytes = {}
  for index, part in ipairs { word:match "^(%d%d?%d?)%.(%d%d?%d?)%.(%d%d?%d?)%.(%d%d?%d?)$" } do
    bytes[index] = tonumber(part)
  end
  return bytes[1] and math.max(table.unpack(bytes)) <= 255 and string.char(table.unpack(bytes)) or nil
end

--- Packs hexadecimal groups that are separated by single colons.
---@param groups string
---@return string?
local function pack_groups(groups)
  local packed = ""
  for group in (groups == "" and "" or groups .. ":"):gmatch "([^:]*):" do
    if not group:find "^%x%x?%x?%x?$" then return nil end
    packed = packed .. (">I2"):pack(tonumber(group, 16))
  end
  return packed
end

--- Packs an IPv4 or IPv6 address. A zone, as in "fe80::1%eth0", is dropped.
---@param host string
---@return string? packed nil if the host is a name, or malformed
function address.pack_ip(host)
  if #host > MAX_NAME_BYTES then return nil end
  local ipv4 = pack_ipv4(host)
  if ipv4 then return MAPPED .. ipv4 end
  local groups = host:gsub("%%[%w._%-]+$", ""):gsub(":([%d.]+)$", function(tail)
    ipv4 = pack_ipv4(tail)
    return ipv4 and (":%x:%x"):format((">I2I2"):unpack(ipv4))
  end)
  local before, after = groups:match "^(.-)::(.*)$"
  local head, tail = pack_groups(before or groups), pack_groups(after or "")
  if not head or not tail then return nil end
  local gap = 16 - #head - #tail
  return (before and gap > 0 or not before and gap == 0) and head .. ("\0"):rep(gap) .. tail or nil
end

---@param packed string
---@return boolean
function address.is_ipv4(packed) return packed:sub(1, #MAPPED) == MAPPED end

--- Writes a packed address in its canonical form (RFC 5952).
---@param packed string
---@return string
function address.unpack_ip(packed)
  if address.is_ipv4(packed) then return ("%d.%d.%d.%d"):format(packed:byte(13, 16)) end
  local full = (":%x"):rep(8):format((">" .. ("I2"):rep(8)):unpack(packed)) .. ":"
  for zeros = 8, 2, -1 do
    local first, last = full:find((":0"):rep(zeros) .. ":", 1, true)
    if first then return full:sub(2, first - 1) .. "::" .. full:sub(last + 1, -2) end
  end
  return full:sub(2, -2)
end

--- Reads "HOST", "HOST:PORT", ":PORT", "IPV6", "[IPV6]" or "[IPV6]:PORT".
---@param word any
---@param default_port integer? by default, the game's
---@return mw.Address?
function address.parse(word, default_port)
  if type(word) ~= "string" or #word > MAX_NAME_BYTES + 8 then return nil end
  local host, port = word:match "^([%w._%-]*):(%d+)$"
  host = host or word:match "^[%w._%-]+$"
  if not host then
    host, port = word:match "^%[(.*)%]:(%d+)$"
    host = host or word:match "^%[(.*)%]$" or word
    if not host:find ":" or not address.pack_ip(host) then return nil end
  end
  port = port and tonumber(port) or default_port or address.DEFAULT_PORT
  if #host > MAX_NAME_BYTES or host:find "^%d+$" or port > 65535 then return nil end
  return { host = host ~= "" and host or "127.0.0.1", port = port }
end

--- Writes what `parse` reads.
---@param where mw.Address
---@return string
function address.show(where) return (where.host:find ":" and "[%s]:%d" or "%s:%d"):format(where.host, where.port) end

--- Reads the URL of a folder on the web, which has no user, query or fragment.
---@param word any
---@return string? url ending in a slash
---@return mw.Address? where
function address.parse_url(word)
  if type(word) ~= "string" or #word > MAX_URL_BYTES then return nil end
  local scheme, authority, path = word:match "^(https?)://([%w._%-:%[%]]+)([%w._%-~/%%]*)$"
  local where = scheme and not authority:find "^:" and address.parse(authority, scheme == "https" and 443 or 80)
  if not where or not (path == "" or path:find "^/") then return nil end
  return (word:gsub("[^/]$", "%0/")), where
end

--- Whether a URL leads only to the machine on which it is opened.
---@param url string?
---@return boolean
function address.is_loopback_url(url)
  local _, where = address.parse_url(url)
  return where ~= nil and address.is_loopback(where.host)
end

--- Whether a host is an IPv6 address with a zone, as in "fe80::1%eth0".
---@param host string
---@return boolean
function address.has_zone(host) return host:find "%%" ~= nil end

--- Says why looking a host up found no address. The text completes a sentence that starts with the host.
---@param host string
---@return string
function address.why_unresolved(host)
  if not address.has_zone(host) then return "has no address" end
  return "has an unknown zone; a zone names a network interface of this machine, after a link-local address"
end

--- Whether listening on this host means listening on every address of the machine.
---@param host string?
---@return boolean
function address.is_any(host) return host == "0.0.0.0" or address.pack_ip(host or "") == ("\0"):rep(16) end

---@param host string?
---@return boolean
function address.is_loopback(host)
  local packed = address.pack_ip(host or "")
  local canonical = packed and address.unpack_ip(packed) or ""
  return host == "localhost" or canonical == "::1" or canonical:find "^127%." ~= nil
end

---@param word string an IP address, with or without a port
---@return string? packed
---@return integer bits 32 for IPv4, and 128 for IPv6
local function read_ip(word)
  local parsed = address.parse(word)
  local packed = parsed and address.pack_ip(parsed.host)
  return packed, packed and address.is_ipv4(packed) and 32 or 128
end

--- The range with a prefix of `bits` that holds an address, in canonical form. A whole address has no "/bits".
---@param word string an IP address, with or without a port
---@param bits integer
---@return string? range nil if the word is no IP address, or has fewer bits
function address.range_of(word, bits)
  local packed, all = read_ip(word)
  if not packed or bits > all then return nil end
  local high, low = (">i8i8"):unpack(packed)
  local dropped = all - bits
  local network = (">i8i8"):pack(high & -1 << math.max(0, dropped - 64), low & -1 << dropped)
  return address.unpack_ip(network) .. (dropped > 0 and "/" .. bits or "")
end

--- Reads an IP address, whose port is dropped, or a range such as "10.0.0.0/8" or "2001:db8::/32".
--- Raises if the word looks like one and is malformed.
---@param word string
---@return string? range in canonical form; nil if the word is something else, such as a name
---@return integer? bits of its prefix
function address.parse_range(word)
  local host, prefix = word:match "^(.*)/(%d%d?%d?)$"
  local bits = math.tointeger(tonumber(prefix)) or select(2, read_ip(word))
  local is_mapped = host and host:find ":.*:" and select(2, read_ip(host)) == 32 -- as in "::ffff:10.0.0.0/104"
  if is_mapped then bits = bits - 96 end
  local range = bits >= 0 and address.range_of(host or word, bits)
  if range then return range, bits end
  if word:find "^%d+%.%d+%.%d+%.%d+" then text.fail('"%s" is no IPv4 address or range', word) end
  if word:find "^%[?%x*:%x*:" then text.fail('"%s" is no IPv6 address or range', word) end
end

--- What a limit "for each address" counts by: an IPv4 address, or an IPv6 /64, since one subscriber has all of that.
---@param word string an IP address, with or without a port
---@return string? subscriber nil if the word is no IP address
function address.subscriber(word) return address.range_of(word, 64) or address.range_of(word, 32) end

return address
