--- What is wrong with a server's option, wherever it came from: a flag, the config file or `ctl`.
local text = require "moonwire.shared.text"

local MAX_NAME_BYTES, MAX_PASSWORD_BYTES, DEFAULT_PORT = 100, 128, 27650

local options = { DEFAULT_PORT = DEFAULT_PORT, RELAY_PORT = 27652, MAX_PLAYERS = 4000 }

---@alias mw.Address {host: string, port: integer}

---@param word any "HOST", "HOST:PORT" or ":PORT"
---@param default_port integer?
---@return mw.Address?
function options.address(word, default_port)
  if type(word) ~= "string" then return nil end
  local host, port = word:match "^([%w._%-]*):(%d+)$"
  host, port = host or word:match "^[%w._%-]+$", port and tonumber(port) or default_port or DEFAULT_PORT
  if host and #host <= 253 and not host:find "^%d+$" and port <= 65535 then
    return { host = host ~= "" and host or "127.0.0.1", port = port }
  end
end

---@param address mw.Address
---@return string
function options.show(address) return ("%s:%d"):format(address.host, address.port) end

---@alias mw.Check fun(value: any): string? what the value must be, if it is not

---@param is_sound fun(value: any): any
---@param wanted string
---@return mw.Check
local function check(is_sound, wanted)
  return function(value) return not is_sound(value) and "must be " .. wanted or nil end
end

---@param least integer
---@param most integer
---@return mw.Check
function options.count(least, most)
  return check(
    function(value) return math.type(value) == "integer" and value >= least and value <= most end,
    ("a whole number from %d to %d"):format(least, most)
  )
end

---@param pattern string
---@param wanted string
---@return mw.Check
local function list_of(pattern, wanted)
  return check(function(value)
    if type(value) ~= "table" then return false end
    for key, item in pairs(value) do
      if type(key) ~= "number" or type(item) ~= "string" or not item:find(pattern) then return false end
    end
    return true
  end, wanted)
end

---@param word any
---@param most integer
---@return boolean
local function is_plain(word, most) return type(word) == "string" and #word <= most and text.clean(word) == word end

---@param urls any
---@return boolean
local function is_nats(urls)
  if not is_plain(urls, 4096) then return false end
  local rest, count = (urls .. ",")
    :gsub("//[^,%s]*@", "//")
    :gsub("%s*(%a+)://[%w._%-]+:?%d*/?%s*,", { nats = "", tls = "" })
  return rest == "" and count <= 16
end

---@param name any
---@return boolean
function options.is_fleet_name(name) return is_plain(name, 32) and name:find "^[%l%d_%-]+$" ~= nil end

local switch = check(function(value) return type(value) == "boolean" end, "true or false")
options.switch = switch
local path = check(function(value) return is_plain(value, 4096) and value ~= "" end, 'a path, such as "data"')
local address = check(options.address, 'an address such as "127.0.0.1:27650", with a name or an IPv4 address')

---@type table<string, mw.Check>
options.problems = {
  name = check(
    function(value) return is_plain(value, MAX_NAME_BYTES) and value:find "%S" end,
    ("a string of 1 to %d bytes of UTF-8, not blank and without control characters"):format(MAX_NAME_BYTES)
  ),
  password = check(
    function(value) return is_plain(value, MAX_PASSWORD_BYTES) end,
    ("a string of up to %d bytes, without control characters"):format(MAX_PASSWORD_BYTES)
  ),
  allow = list_of("^" .. ("%x"):rep(64) .. "$", "a list of accounts, each a string of 64 hex digits"),
  allow_list = switch,
  reserve_names = switch,
  max_players = options.count(1, options.MAX_PLAYERS),
  mods = check(
    function(value) return not path(value) end,
    'the path of a folder; to choose mods, write load = { "chat" }'
  ),
  load = list_of("^.", 'a list of names, such as { "crewswap", "chat" }'),
  data = path,
  listen = address,
  http = address,
  advertise = address,
  relay = address,
  listed = switch,
  fleet = check(is_nats, 'up to 16 URLs such as "nats://127.0.0.1:4222" or "tls://…", separated by commas'),
  fleet_name = check(options.is_fleet_name, 'up to 32 lower-case letters, digits, "_" and "-"'),
  fleet_creds = path,
  fleet_ca = path,
  fleet_cert = path,
  fleet_key = path,
  tick = options.count(1, 1000),
  budget = options.count(1, 60000),
  memory = options.count(1, 65536),
  probation = options.count(0, 3600),
  peer_messages = switch,
  watch = switch,
  log = check(function(value) return value == "text" or value == "json" end, '"text" or "json"'),
}

return options
