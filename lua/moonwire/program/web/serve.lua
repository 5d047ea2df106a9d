--- Lets browsers join a server through a gateway of its own.
local Web = require "moonwire.program.web"
local invite = require "moonwire.shared.invite"

--- A page of another site must name the server's key, which shows that its player was given the link.
---@param server mw.ServerProcess
---@param settings mw.WebSettings
---@param own_host string?
return function(server, settings, own_host)
  local key, capacity = server.node:call "gateway_facts"
  local web = Web.open(settings, {
    capacity = capacity,
    own_host = own_host,
    warn = function(message) server:say("warn", message) end,
    admit = function(_, _, room, is_from_own_page)
      return not is_from_own_page and room ~= key:sub(1, invite.KEY_BYTES) and "needs_link" or nil
    end,
  })
  server.node:listen_on(web.gateway, capacity)
  server.node:call("web", web.url)
end
