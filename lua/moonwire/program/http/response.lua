--- The responses of the dashboard's server, as a handler returns them.
local json = require "moonwire.program.base.json"

local response = {}

---@param status integer
---@param kind string
---@param body string?
---@return integer status
---@return table<string, string> headers
---@return string? body
function response.of(status, kind, body)
  return status,
    {
      ["Content-Type"] = kind .. (body and "; charset=utf-8" or ""),
      ["Cache-Control"] = "no-store",
      ["Content-Security-Policy"] = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        .. "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
      ["X-Content-Type-Options"] = "nosniff",
      ["Referrer-Policy"] = "no-referrer",
      ["WWW-Authenticate"] = status == 401 and "Bearer" or nil,
    },
    body
end

---@param status integer
---@param data table
function response.json(status, data) return response.of(status, "application/json", json.encode(data)) end

---@param status integer
---@param message string
function response.refusal(status, message) return response.json(status, { ok = false, error = message }) end

return response
