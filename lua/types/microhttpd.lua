---@meta moonwire.microhttpd
--- core/app/http.c
local microhttpd = {}

--- `name` is the query's parameter of that name, and `from` the client's address.
---@alias mw.HttpHandler fun(method: string, path: string, name: string?, authorization: string?, from: string): integer, table<string, string>, string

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
