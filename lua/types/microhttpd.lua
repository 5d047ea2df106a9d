---@meta moonwire.microhttpd
--- core/app/http.c
local microhttpd = {}

--- `name` is the query's parameter of that name, and `from` the client's address.
--- To answer later, a handler returns only a number above 0. It is then called again with that as `pending`, else 0.
---@alias mw.HttpHandler fun(method: string, path: string, name: string?, authorization: string?, from: string, pending: integer): integer, table<string, string>?, string?

---@class mw.HttpServer
local Server = {}

--- Does what can be done without waiting.
---@param handler mw.HttpHandler returns the status, the headers and the body
---@return integer? wait_ms after which it must run again, even if its descriptor is not readable
function Server:run(handler) end

---@param address string in dots
---@param port integer
---@return mw.HttpServer? server
---@return integer|string port or the problem
---@return integer descriptor readable when there is work
function microhttpd.listen(address, port) end

return microhttpd
