--- The kinds of value that an option can take. A kind checks a value, whether it came from a flag, the config file,
--- a game or `ctl`.
local address = require "moonwire.shared.address"
local duration = require "moonwire.shared.duration"
local host_list = require "moonwire.shared.host_list"
local invite = require "moonwire.shared.invite"
local language = require "moonwire.shared.language"
local text = require "moonwire.text"

local MAX_NAME_BYTES, MAX_PASSWORD_BYTES, MAX_PATH_BYTES, MAX_NATS_URLS = 100, 128, 4096, 16
local MAX_FETCH_HOSTS = 64
local HEX_KEY = "^" .. ("%x"):rep(64) .. "$"

---@alias mw.Check fun(value: any): string? returns "must be ..." for a wrong value, and nil for a right one

---@class mw.OptionKind
---@field check mw.Check
---@field placeholder string? what stands for the value in the help; a switch takes no value and has none
---@field range string? the values that it takes, for the reference
---@field is_number boolean? a flag's word is converted to a number
---@field is_path boolean? in a config file, it is relative to that file's folder
---@field is_list boolean? its flag can be repeated
---@field decode (fun(value: any): any)? converts a checked value to the form that the node takes

local kinds = {}

---@param is_valid fun(value: any): any
---@param expected string completes "must be"
---@return mw.Check
local function check(is_valid, expected)
  return function(value) return not is_valid(value) and "must be " .. expected or nil end
end

---@param value any
---@param max_bytes integer
---@return boolean
local function is_printable(value, max_bytes)
  return type(value) == "string" and #value <= max_bytes and text.clean(value) == value
end

---@param value any
---@return boolean
local function is_path(value) return is_printable(value, MAX_PATH_BYTES) and value ~= "" end

---@param pattern string that each item must match
---@return fun(value: any): boolean
local function is_list_of(pattern)
  return function(value)
    if type(value) ~= "table" then return false end
    for key, item in pairs(value) do
      if type(key) ~= "number" or type(item) ~= "string" or not item:find(pattern) then return false end
    end
    return true
  end
end

--- Drops credentials, treats an IPv6 address as a name, and deletes each well-formed URL. Nothing may be left.
---@param urls any
---@return boolean
local function is_nats_urls(urls)
  if not is_printable(urls, 4096) then return false end
  local remainder, count = (urls .. ",")
    :gsub("//[^,%s]*@", "//")
    :gsub("//%[[%x:.]+%]", "//ipv6")
    :gsub("%s*(%a+)://[%w._%-]+:?%d*/?%s*,", { nats = "", tls = "" })
  return remainder == "" and count <= MAX_NATS_URLS
end

---@param placeholder string
---@param min integer
---@param max integer
---@return mw.OptionKind
function kinds.integer(placeholder, min, max)
  local range = ("%d to %d"):format(min, max)
  local function is_valid(value) return math.type(value) == "integer" and value >= min and value <= max end
  return {
    check = check(is_valid, "a whole number from " .. range),
    placeholder = placeholder,
    range = range,
    is_number = true,
  }
end

---@param max number
---@return mw.OptionKind
function kinds.share(max)
  local range = ("0 to %s"):format(max)
  local function is_valid(value) return type(value) == "number" and value >= 0 and value <= max end
  return {
    check = check(is_valid, ("a share from %s, such as 0.05 for 5%%"):format(range)),
    placeholder = "SHARE",
    range = range,
    is_number = true,
  }
end

---@param ... string
---@return mw.OptionKind
function kinds.one_of(...)
  local words, allowed = { ... }, {}
  for _, word in ipairs(words) do
    allowed[word] = true
  end
  return {
    check = check(function(value) return allowed[value] end, ('"%s"'):format(table.concat(words, '" or "'))),
    placeholder = table.concat(words, "|"),
  }
end

---@param placeholder string
---@return mw.OptionKind
function kinds.text(placeholder)
  return { check = check(function(value) return type(value) == "string" end, "a string"), placeholder = placeholder }
end

---@param placeholder string
---@param port integer? for the example in an error
---@return mw.OptionKind
function kinds.address(placeholder, port)
  local expected = ('an address such as "127.0.0.1:%d" or "[::1]:%d"'):format(port or 27650, port or 27650)
  return { check = check(address.parse, expected), placeholder = placeholder }
end

kinds.url = {
  check = check(address.parse_url, 'a URL of up to 200 bytes, such as "https://example.com/play/"'),
  placeholder = "URL",
}

kinds.ip_ranges = {
  check = check(function(value)
    if not is_list_of "^[%x.:/]+$"(value) then return false end
    for _, word in pairs(value) do
      local ok, range = pcall(address.parse_range, word)
      if not (ok and range) then return false end
    end
    return true
  end, 'a list of IP addresses or ranges, such as "127.0.0.1" and "10.0.0.0/8"'),
  placeholder = "IP",
  is_list = true,
}

kinds.interval = {
  check = check(
    function(value) return value == "never" or duration(value) end,
    'a time such as "30m", "6h" or "1d", or "never"'
  ),
  placeholder = "TIME",
}

kinds.switch = { check = check(function(value) return type(value) == "boolean" end, "true or false") }

kinds.file = { check = check(is_path, 'a path, such as "data"'), placeholder = "FILE", is_path = true }

kinds.folder = { check = kinds.file.check, placeholder = "DIR", is_path = true }

kinds.mods_folder = {
  check = check(is_path, 'the path of a folder; to choose mods, write load = { "chat" }'),
  placeholder = "DIR",
  is_path = true,
}

kinds.mod_names = {
  check = check(is_list_of "^.", 'a list of names, such as { "crewswap", "chat" }'),
  placeholder = "MOD",
  is_list = true,
}

kinds.accounts = {
  check = check(is_list_of(HEX_KEY), "a list of accounts, each a string of 64 hex digits"),
  placeholder = "ACCOUNT",
  is_list = true,
}

kinds.hosts_by_mod = {
  check = function(value)
    local form = 'must list hosts for each mod, as in { webhook = { "example.com", "127.0.0.1:8080" } }'
    if type(value) ~= "table" then return form end
    for mod, entries in pairs(value) do
      if type(mod) ~= "string" or not is_list_of ""(entries) then return form end
      if #entries > MAX_FETCH_HOSTS then return ("must list at most %d hosts for %s"):format(MAX_FETCH_HOSTS, mod) end
      for index, entry in pairs(entries) do
        local problem = "must have HOST or HOST:PORT, with no scheme, path or wildcard, as entry %s for %s"
        if not host_list.parse(entry) then return problem:format(index, mod) end
      end
    end
  end,
  placeholder = "HOSTS",
  range = ("up to %d hosts for each mod"):format(MAX_FETCH_HOSTS),
}

kinds.key = {
  check = check(function(value) return type(value) == "string" and value:find(HEX_KEY) end, "64 hex digits"),
  placeholder = "KEY",
  range = "64 hex digits",
  decode = text.unhex,
}

kinds.server_name = {
  check = check(
    function(value) return is_printable(value, MAX_NAME_BYTES) and value:find "%S" end,
    ("a string of 1 to %d bytes of UTF-8, not blank and without control characters"):format(MAX_NAME_BYTES)
  ),
  placeholder = "NAME",
  range = ("up to %d bytes"):format(MAX_NAME_BYTES),
}

kinds.language = {
  check = check(language.parse, 'a language, such as "de" or "pt-BR"'),
  placeholder = "LANG",
  decode = language.parse,
}

kinds.password = {
  check = check(
    function(value) return is_printable(value, MAX_PASSWORD_BYTES) end,
    ("a string of up to %d bytes, without control characters"):format(MAX_PASSWORD_BYTES)
  ),
  placeholder = "TEXT",
  range = ("up to %d bytes"):format(MAX_PASSWORD_BYTES),
}

kinds.address_or_invite = {
  check = function(value)
    local target, problem = invite.read(value)
    return not target and "must be an address or an invite: " .. problem or nil
  end,
  placeholder = "ADDRESS",
  decode = invite.read,
}

kinds.nats_urls = {
  check = check(
    is_nats_urls,
    ('up to %d URLs such as "nats://127.0.0.1:4222" or "tls://…", separated by commas'):format(MAX_NATS_URLS)
  ),
  placeholder = "URL",
  range = ("up to %d URLs"):format(MAX_NATS_URLS),
}

kinds.fleet_name = {
  check = check(
    function(value) return is_printable(value, 32) and value:find "^[%l%d_%-]+$" end,
    'up to 32 lower-case letters, digits, "_" and "-"'
  ),
  placeholder = "NAME",
  range = "up to 32 lower-case letters, digits, `_` and `-`",
}

return kinds
