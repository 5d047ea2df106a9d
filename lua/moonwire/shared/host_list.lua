--- The entries of the config's `fetch`, each "HOST" or "HOST:PORT". One without a port stands for the scheme's own.
local address = require "moonwire.shared.address"

local DEFAULT_PORTS = { http = 80, https = 443 }

local host_list = { DEFAULT_PORTS = DEFAULT_PORTS }

---@alias mw.ListedHost {host: string, port: integer?}

--- Reads an entry. Its host is in lower case, and an IP address is in its canonical form, without brackets.
---@param entry any
---@return mw.ListedHost?
function host_list.parse(entry)
  local parsed = address.parse(entry, -1)
  if not parsed or parsed.port == 0 or entry:find "^:%d+$" or address.has_zone(parsed.host) then return nil end
  local packed = address.pack_ip(parsed.host)
  return {
    host = packed and address.unpack_ip(packed) or parsed.host:lower(),
    port = parsed.port > 0 and parsed.port or nil,
  }
end

--- Returns the hosts that the entries allow on a URL's port.
---@param entries string[]
---@param url mw.Url
---@return table<string, true>
function host_list.allowed(entries, url)
  local hosts = {}
  for _, entry in ipairs(entries) do
    local listed = assert(host_list.parse(entry))
    if (listed.port or DEFAULT_PORTS[url.scheme]) == url.port then hosts[listed.host] = true end
  end
  return hosts
end

--- Writes the entry that would allow a host on a URL's port.
---@param host string
---@param url mw.Url
---@return string
function host_list.entry(host, url)
  if url.port ~= DEFAULT_PORTS[url.scheme] then return address.show { host = host, port = url.port } end
  return host:find ":" and "[" .. host .. "]" or host
end

return host_list
