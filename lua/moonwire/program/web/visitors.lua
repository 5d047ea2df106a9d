--- Works out who is behind a request: their real address, and whether the page that they have open is the gateway's.
local address = require "moonwire.shared.address"

---@class mw.Visitors
---@field proxies table<string, integer> the bits of each range that is a proxy's, by that range
---@field own_host string? of the page's URL
local Visitors = {}
Visitors.__index = Visitors

---@param proxies string[] addresses and ranges
---@param own_host string?
---@return mw.Visitors
function Visitors.new(proxies, own_host)
  local self = setmetatable({ proxies = {}, own_host = own_host and own_host:lower() }, Visitors)
  for _, word in pairs(proxies) do
    local range, bits = address.parse_range(word)
    self.proxies[assert(range)] = bits
  end
  return self
end

---@param word string an IP address, with or without a port
---@return boolean
function Visitors:is_proxy(word)
  for range, bits in pairs(self.proxies) do
    if address.range_of(word, bits) == range then return true end
  end
  return false
end

--- Each proxy appends to X-Forwarded-For the address that it saw. So the player's is the last that is no proxy's, and
--- whatever is before that is only their own word.
---@param request mw.HttpRequest
---@return mw.Address? address with an IP address for its host; nil if a proxy gave none
function Visitors:address_of(request)
  local seen, hops = assert(address.parse(request.from)), {}
  if not self:is_proxy(request.from) then return seen end
  for hop in (request.headers["x-forwarded-for"] or ""):gmatch "[^,%s]+" do
    hops[#hops + 1] = hop
  end
  for index = #hops, 1, -1 do
    local hop = address.parse(hops[index])
    local packed = hop and not hops[index]:find "^:%d+$" and address.pack_ip(hop.host)
    if not packed then return nil end
    if index == 1 or not self:is_proxy(hops[index]) then
      return { host = address.unpack_ip(packed), port = seen.port }
    end
  end
end

--- Whether the request comes from the gateway's own page, or from no page at all. Any site that a player has open can
--- call a gateway on their machine or network, and can give its own name that gateway's address.
---@param request mw.HttpRequest
---@return boolean
function Visitors:is_from_own_page(request)
  local origin, host = request.headers.origin, (request.headers.host or ""):lower()
  if not origin then return true end
  local _, page = address.parse_url(origin:lower())
  if not page or origin:lower():match "//(.*)" ~= host then return false end
  return page.host == self.own_host or page.host == "localhost" or address.pack_ip(page.host) ~= nil
end

return Visitors
