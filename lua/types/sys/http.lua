---@meta moonwire.sys.http
--- Web requests through libcurl. Only a server's trusted VM has it. core/os/http.h explains.
local http = {}

---@class mw.Url
---@field text string all of it, normalised
---@field scheme string
---@field host string
---@field port integer

---@class mw.HttpResult
---@field outcome "answered"|"private"|"too_large"|"timeout"|"certificate"|"unreachable"
---@field status integer if it was answered, like the next two
---@field headers string the lines
---@field body string
---@field address string the packed private address that was refused
---@field problem string for the last three outcomes

---@class mw.HttpExchange
---@field result fun(self: mw.HttpExchange): mw.HttpResult? nil until it has ended
---@field close fun(self: mw.HttpExchange) cancels it, without waiting

--- Loads libcurl, which the other functions need.
---@param wait boolean if not, a thread loads it
---@return boolean? is_loaded nil while it is loading
function http.load(wait) end

---@param written string
---@param base string? against which a relative URL is resolved
---@return mw.Url?
---@return string? problem
function http.parse_url(written, base) end

--- Starts one exchange, which follows no redirect.
---@param url string
---@param method string
---@param headers string lines, separated by "\n"
---@param body string?
---@param addresses string the private addresses that it may connect to, 16 bytes each
---@param timeout_ms integer
---@param max_header_bytes integer
---@param max_body_bytes integer
---@return mw.HttpExchange
function http.start(url, method, headers, body, addresses, timeout_ms, max_header_bytes, max_body_bytes) end

return http
