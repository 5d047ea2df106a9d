---@meta moonwire.microhttpd
--- core/app/http.c
local microhttpd = {}

---@class mw.HttpConnection
---@field from string the client's address and port
---@field descriptor integer of its socket

---@class mw.HttpRequest: mw.HttpConnection
---@field method string nil in `upgrade`, like `path`
---@field path string
---@field name string? the query's parameter of that name
---@field headers table<string, string> by their names in lower case; one that is repeated is joined with commas
---@field pending integer
---@field body string? once `pending` is above 0, unless it has more than 64 KiB

--- Returns the status, the headers, and a body or else the path of a file that is the body. The status 101 upgrades.
--- To answer later, it returns only a number above 0. It is then called again with that as `pending`, else 0.
---@alias mw.HttpHandler fun(request: mw.HttpRequest): integer, table<string, string>?, string?, string?

---@class mw.HttpCallbacks
---@field request mw.HttpHandler
---@field upgrade fun(request: mw.HttpRequest, handle: lightuserdata)? the socket is the caller's, until `release`
---@field open fun(connection: mw.HttpConnection)?
---@field close fun(connection: mw.HttpConnection)?

---@class mw.HttpServer
local Server = {}

--- Does what can be done without waiting.
---@param callbacks mw.HttpCallbacks
---@return integer? wait_ms after which it must run again, even if its descriptor is not readable
function Server:run(callbacks) end

--- Closes a connection that was upgraded.
---@param handle lightuserdata
function Server:release(handle) end

--- Breaks a connection off. Its `close` follows.
---@param descriptor integer
function Server:cut(descriptor) end

function Server:close() end

---@param ip string
---@param port integer
---@param most_connections integer
---@return mw.HttpServer? server
---@return integer|string port or the problem
---@return integer descriptor readable when there is work
function microhttpd.listen(ip, port, most_connections) end

return microhttpd
