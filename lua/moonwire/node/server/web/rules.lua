--- Decides where a mod's web request may go, and what a response means for it. Nothing here has state.
--- A URL may itself be a token, so no failure's text has more of one than its host and port.
local address = require "moonwire.shared.address"
local host_list = require "moonwire.shared.host_list"
local http = require "moonwire.sys.http"
local text = require "moonwire.text"

local MAX_REDIRECTS = 5
local REDIRECTS = { [301] = true, [302] = true, [303] = true, [307] = true, [308] = true }

local rules = { MAX_BODY_BYTES = 1024 * 1024, MAX_HEADER_BYTES = 32 * 1024 }

---@class mw.WebRequest
---@field url string
---@field method string
---@field headers table<string, string> by their names in lower case
---@field body string?

---@class mw.WebResponse
---@field status integer
---@field headers table<string, string> likewise
---@field body string

---@class mw.Hop one exchange with one host; a redirect leads to another
---@field url mw.Url
---@field method string
---@field headers table<string, string>
---@field body string?
---@field redirects integer how many came before it

---@param reason string
---@param format string
---@param ... any
---@return nil
---@return mw.Failure
local function fail(reason, format, ...) return nil, { reason = reason, text = format:format(...) } end

--- Parses a URL with libcurl, so that the host which is checked is the one that libcurl will use.
---@param written string
---@param base mw.Url? the URL that redirected to it
---@return mw.Url?
---@return mw.Failure?
local function parse(written, base)
  local subject = base and base.host .. " redirected to a URL that" or "The URL"
  local scheme = written:match "^(%a[%w+.-]*):"
  if (scheme or not base) and not host_list.DEFAULT_PORTS[(scheme or ""):lower()] then
    return fail("bad_url", "%s does not start with http:// or https://.", subject)
  end
  if written:find "[%c ]" then return fail("bad_url", "%s has a space or a control character.", subject) end
  local url, problem = http.parse_url(written, base and base.text)
  if not url then return fail("bad_url", "%s is malformed: %s.", subject, problem) end
  local listed = host_list.parse(("%s:%d"):format(url.host, url.port))
  if not listed then return fail("bad_url", "%s has no usable host and port; write a name in ASCII.", subject) end
  url.host = listed.host
  return url
end

---@param request mw.WebRequest
---@return mw.Hop?
---@return mw.Failure?
function rules.first_hop(request)
  local url, failure = parse(request.url)
  if not url then return nil, failure end
  return { url = url, method = request.method, headers = request.headers, body = request.body, redirects = 0 }
end

---@param mod string
---@param entry string
---@return string sentence
local function advice(mod, entry)
  local key = mod:find "%-" and ('["%s"]'):format(mod) or mod
  return ('The operator can allow it in the config file, with: fetch = { %s = { "%s" } }'):format(key, entry)
end

--- Checks a hop's host against a mod's entries.
---@param mod string
---@param entries string[]
---@param hop mw.Hop
---@return string? addresses those that are listed for the hop's port, packed one after the other
---@return mw.Failure?
function rules.admit(mod, entries, hop)
  local hosts, addresses = host_list.allowed(entries, hop.url), {}
  if not hosts[hop.url.host] then
    local entry, how =
      host_list.entry(hop.url.host, hop.url), hop.redirects > 0 and ", to which it was redirected" or ""
    return fail("forbidden", "%s may not reach %s%s. %s", mod, entry, how, advice(mod, entry))
  end
  for host in pairs(hosts) do
    addresses[#addresses + 1] = address.pack_ip(host)
  end
  return table.concat(addresses)
end

--- Reads a response's header lines. The values of a repeated name are joined with commas.
---@param lines string
---@return table<string, string>
local function read_headers(lines)
  local headers, last = {}, nil
  for line in lines:gmatch "[^\r\n]+" do
    local name, value = line:match "^([^%s:]+):(.*)$"
    if name then
      last = name:lower()
      headers[last] = (headers[last] and headers[last] .. ", " or "") .. text.trim(value)
    elseif last and line:find "^[ \t]" then
      headers[last] = headers[last] .. " " .. text.trim(line)
    end
  end
  return headers
end

--- Turns what came of a hop into a response or a failure.
---@param mod string
---@param hop mw.Hop
---@param result mw.HttpResult
---@return mw.WebResponse?
---@return mw.Failure?
function rules.response(mod, hop, result)
  local host, outcome = hop.url.host, result.outcome
  if outcome == "answered" then
    return { status = result.status, headers = read_headers(result.headers), body = result.body }
  elseif outcome == "private" then
    local entry = host_list.entry(address.unpack_ip(result.address), hop.url)
    local both = ('%s", "%s'):format(host_list.entry(host, hop.url), entry)
    return fail("forbidden", "%s is at a private address, which needs its own entry. %s", host, advice(mod, both))
  elseif outcome == "too_large" then
    local sentence = "The response of %s has more than %d KiB of body, or %d KiB of headers."
    return fail("too_large", sentence, host, rules.MAX_BODY_BYTES // 1024, rules.MAX_HEADER_BYTES // 1024)
  end
  return fail(outcome, "The request to %s failed: %s.", host, result.problem)
end

--- Whether two URLs are of one site, which may then be given the same headers. A move from http to https counts.
---@param from mw.Url
---@param to mw.Url
---@return boolean
local function is_same_site(from, to)
  local is_upgrade = from.scheme == "http" and from.port == 80 and to.scheme == "https" and to.port == 443
  return from.host == to.host and (from.port == to.port or is_upgrade)
end

--- Returns the hop that a response redirects to, or a failure if that must not be followed; or else nothing.
---@param hop mw.Hop
---@param response mw.WebResponse
---@return mw.Hop?
---@return mw.Failure?
function rules.redirect(hop, response)
  local status, location, host = response.status, response.headers.location or "", hop.url.host
  if not REDIRECTS[status] or location == "" then return end
  if hop.redirects == MAX_REDIRECTS then
    return fail("redirect", "The request to %s was redirected more than %d times.", host, MAX_REDIRECTS)
  end
  local url, failure = parse(location:gsub(" ", "%%20"), hop.url)
  if not url then return nil, failure end
  if hop.url.scheme == "https" and url.scheme ~= "https" then
    return fail("redirect", "%s redirected from https to http, which is not followed.", host)
  end
  local following = { url = url, method = hop.method, headers = {}, body = hop.body, redirects = hop.redirects + 1 }
  local becomes_get = status == 303 and hop.method ~= "HEAD" or status <= 302 and hop.method == "POST"
  if becomes_get then
    following.method, following.body = "GET", nil
  end
  if not is_same_site(hop.url, url) then
    if not following.body then return following end
    return fail(
      "redirect",
      "%s redirected the request's body to another host, %s.",
      host,
      host_list.entry(url.host, url)
    )
  end
  for name, value in pairs(hop.headers) do
    following.headers[name] = not (becomes_get and name:find "^content%-") and value or nil
  end
  return following
end

return rules
