--- `--web`: serves the page for browsers, and turns each WebSocket that a page opens into a session of the gateway
--- (core/gateway/gateway.h). A server's node then reads the gateway's datagrams itself, and a relay does so in
--- relay_guests.lua.
local Connections = require "moonwire.program.web.connections"
local Visitors = require "moonwire.program.web.visitors"
local address = require "moonwire.shared.address"
local files = require "moonwire.program.web.files"
local http = require "moonwire.program.base.http"
local json = require "moonwire.program.base.json"
local loop = require "moonwire.program.base.loop"
local text = require "moonwire.text"
local uv = require "luv"

--- A page asks for this subprotocol. If it knows the server's key, it adds "room." and the start of that, in hex.
local PROTOCOL = "moonwire.1"

local SPARE_CONNECTIONS, TEND_MS, FREE_PORT_TRIES = 1024, 100, 8

--- Connections leave this many of the process's descriptors to everything else, such as saving and `ctl`.
local RESERVED_DESCRIPTORS = 256

---@class mw.WebSettings
---@field web string
---@field web_url string?
---@field web_proxy string[]?
---@field advertise string?

--- What a gateway leads to.
---@class mw.WebOwner
---@field capacity integer how many players
---@field own_host string? this machine's address, if the gateway listens on all
---@field admit fun(id: integer, from: mw.Address, room: string?, is_from_own_page: boolean): string? returns a refusal
---@field forget fun(id: integer)?
---@field tend fun()?
---@field warn fun(message: string)

---@class mw.Web
---@field owner mw.WebOwner
---@field gateway mw.Gateway
---@field descriptor integer the gateway's
---@field port integer
---@field url string
---@field site string the folder of the page's files
---@field accept_key fun(key: string): string
---@field server mw.HttpServer
---@field wake fun() has that run soon
---@field visitors mw.Visitors
---@field connections mw.WebConnections
---@field rtc {port: integer, fingerprint: string, hosts: string[]} what a browser needs for its data channel
---@field handles table<integer, lightuserdata> the web server's, by session
---@field timer table runs while there is a connection
---@field warned table<string, true>
local Web = {}
Web.__index = Web

---@param self mw.Web
---@param message string
local function warn_once(self, message)
  if not self.warned[message] then self.owner.warn(message) end
  self.warned[message] = true
end

---@param status integer
---@param message string
local function refuse(status, message) return status, files.headers "text/plain; charset=utf-8", message .. "\n" end

---@param self mw.Web
---@param headers table<string, string>
local function answer_upgrade(self, headers)
  local key, protocols = headers["sec-websocket-key"], (" %s,"):format(headers["sec-websocket-protocol"])
  if (headers.upgrade or ""):lower() ~= "websocket" or headers["sec-websocket-version"] ~= "13" or not key then
    warn_once(self, "a request for /play was no WebSocket; a reverse proxy must pass on Upgrade and Connection")
    return refuse(400, "This takes a WebSocket.")
  end
  if not protocols:find("[ ,]" .. PROTOCOL:gsub("%.", "%%.") .. " *,") then
    return refuse(400, "This takes the subprotocol " .. PROTOCOL .. ".")
  end
  return 101,
    { Upgrade = "websocket", ["Sec-WebSocket-Accept"] = self.accept_key(key), ["Sec-WebSocket-Protocol"] = PROTOCOL }
end

---@param self mw.Web
---@param request mw.HttpRequest
local function answer(self, request)
  self.connections:begin_answer(request)
  if request.method ~= "GET" and request.method ~= "HEAD" then return refuse(405, "This takes GET.") end
  if request.path == "/play" then return answer_upgrade(self, request.headers) end
  local status, headers, body, file = files.answer(self.site, request)
  if status then return status, headers, body, file end
  return refuse(404, "There is no such page.")
end

--- Closes a connection that was upgraded.
---@param self mw.Web
---@param handle lightuserdata
local function release(self, handle)
  self.server:release(handle)
  self.wake()
end

--- A page cannot read the status of a WebSocket that fails. So every one is accepted, and a refusal is its end.
---@param self mw.Web
---@param request mw.HttpRequest
---@param handle lightuserdata
local function begin_session(self, request, handle)
  self.connections:remove(request)
  local from = self.visitors:address_of(request)
  if not from then
    warn_once(self, "a reverse proxy gave no address in X-Forwarded-For, so its players are turned away")
    return release(self, handle)
  end
  if request.headers["x-forwarded-for"] and not self.visitors:is_proxy(request.from) then
    warn_once(self, "a request has X-Forwarded-For, which is ignored. If it came through your proxy, add --web-proxy")
  end
  local id, password, is_crowded = self.gateway:adopt(request.descriptor, from.host, from.port)
  if not id then return release(self, handle) end
  self.handles[id] = handle
  local room = request.headers["sec-websocket-protocol"]:match("room%.(" .. ("%x"):rep(32) .. ")")
  local refusal = is_crowded and "crowded"
    or self.owner.admit(id, from, room and text.unhex(room), self.visitors:is_from_own_page(request))
  if refusal then return self.gateway:end_session(id, refusal) end
  self.gateway:tell(id, json.encode { name = ("%016x"):format(id), password = password, rtc = self.rtc })
  self.gateway:flush()
end

---@param self mw.Web
local function tend(self)
  self.connections:expire()
  if self.owner.tend then self.owner.tend() end
  for _, id in ipairs(self.gateway:tend()) do
    if self.handles[id] then release(self, self.handles[id]) end
    self.handles[id] = nil
    if self.owner.forget then self.owner.forget(id) end
  end
  if not next(self.handles) and not next(self.connections.open) then self.timer:stop() end
end

--- Opens the same port of TCP and of UDP. One that is free for the first may be taken for the second.
---@param self mw.Web
---@param at mw.Address
---@param descriptors integer how many the process may open
---@return integer descriptor the web server's
---@return string fingerprint
local function listen(self, at, descriptors)
  local most, problem = math.min(self.owner.capacity + SPARE_CONNECTIONS, descriptors - RESERVED_DESCRIPTORS), nil
  if most < 1 then text.fail("--web needs more than %d open files; raise `ulimit -n`", RESERVED_DESCRIPTORS) end
  for _ = 1, at.port == 0 and FREE_PORT_TRIES or 1 do
    local descriptor, fingerprint
    self.server, self.port, descriptor = http.listen(at, "--web", most)
    fingerprint, problem = self.gateway:listen(assert(http.resolve(at.host)), self.port)
    if fingerprint then return descriptor, fingerprint end
    self.server:close()
  end
  error(("cannot take UDP at %s for WebRTC: %s. Choose another port with --web"):format(address.show(at), problem), 0)
end

--- Some browsers take only an IP address for a data channel, so the names that lead here are looked up for them.
---@param names string[]
---@return string[] ips
local function look_up(names)
  local found = {}
  for _, name in ipairs(names) do
    for _, result in ipairs(uv.getaddrinfo(name, nil, { socktype = "dgram" }) or {}) do
      found[result.addr] = true
    end
  end
  return text.sorted_keys(found)
end

--- Raises if the gateway was not built, or cannot listen.
---@param settings mw.WebSettings
---@param owner mw.WebOwner
---@return mw.Web
function Web.open(settings, owner)
  local folder = files.find_folder() or error("this Moonwire has no page for browsers; scripts/web builds it", 0)
  local module = assert(package.loadlib(folder .. "/gateway.so", "luaopen_moonwire_gateway"))()
  local self = setmetatable({ owner = owner, site = folder .. "/site", handles = {}, warned = {} }, Web)
  self.accept_key, self.timer, self.gateway, self.descriptor = module.accept_key, uv.new_timer(), module.open()

  local at, advertised = assert(address.parse(settings.web, address.WEB_PORT)), address.parse(settings.advertise)
  local descriptor, fingerprint = listen(self, at, module.raise_descriptor_limit())
  local host = advertised and advertised.host or address.is_any(at.host) and (owner.own_host or "127.0.0.1") or at.host
  local default = ("http://%s/"):format(address.show { host = host:gsub("%%.*", ""), port = self.port })
  local url, public = address.parse_url(settings.web_url or default)
  assert(url and public)
  self.url, self.visitors = url, Visitors.new(settings.web_proxy or {}, public.host)
  self.connections = Connections.new(self.server, self.visitors)
  self.rtc = { port = self.port, fingerprint = text.hex(fingerprint), hosts = {} }
  if settings.web_url or advertised then self.rtc.hosts = look_up { public.host, advertised and advertised.host } end

  local stop
  stop, self.wake = http.drive(self.server, descriptor, {
    request = loop.guard(function(request) return answer(self, request) end),
    upgrade = loop.guard(function(request, handle) begin_session(self, request, handle) end),
    close = loop.guard(function(connection) self.connections:remove(connection) end),
    open = loop.guard(function(connection)
      self.connections:add(connection)
      if not self.timer:is_active() then self.timer:start(TEND_MS, TEND_MS, loop.guard(function() tend(self) end)) end
    end),
  })
  local function close()
    if self.timer:is_closing() then return end
    for id in pairs(self.handles) do
      self.gateway:end_session(id, "")
    end
    tend(self)
    self.timer:close()
    self.gateway:close()
    stop()
  end
  loop.at_reset(close)
  loop.at_close(close)
  return self
end

return Web
