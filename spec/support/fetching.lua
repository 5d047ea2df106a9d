--- A harness server whose mod `m` may reach example.com and other.example, for the specs of `mw.fetch`.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local fetching = { HOSTS = { m = { "example.com", "other.example" } } }

--- The mod's global `get(request)` starts a task, which logs the status and the body, or the denial.
fetching.SCRIPT = [[
function get(request)
  mw.task(function()
    response, denial = mw.fetch(type(request) == "string" and { url = request } or request)
    print(">", response and response.status .. " " .. #response.body or denial.reason)
  end)
end
]]

function fetching.serve(stub, parts, hosts)
  parts = parts or {}
  parts.server = fetching.SCRIPT .. (parts.server or "")
  local server = limits.serve(parts, { fetch = hosts or fetching.HOSTS })
  server:stub_fetch(stub or function() return {} end)
  return server
end

--- Makes one request, which is written in Lua, and returns what its task logged.
function fetching.get(server, request)
  local before = #inline.said(server)
  limits.eval(server, "get(%s)", request)
  server:advance(0.5)
  return inline.said(server)[before + 1]
end

--- The error that `mw.fetch` raises for a request; nil if it gets as far as wanting a task.
function fetching.mistake(server, request)
  local problem = select(2, limits.eval(server, "pcall(mw.fetch, %s)", request))
  return not problem:find "only works in a task" and problem or nil
end

return fetching
