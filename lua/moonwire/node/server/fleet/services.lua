--- The services behind `mw.fleet`, which are the same whether the server is alone or in a fleet.
local text = require "moonwire.text"
local token_bucket = require "moonwire.node.base.token_bucket"

local CALLS_PER_S, CALL_BURST = 200, 1000

---@param server mw.Server
---@return mw.Services
return function(server)
  local services = {}
  local may_call = {} ---@type table<string, fun(): boolean> a token bucket for each mod

  function services.name() return server.link.name end

  --- Counts a call, and raises if the mod makes too many.
  ---@param mod string
  ---@return mw.Failure? outage
  function services.allow(mod)
    may_call[mod] = may_call[mod] or token_bucket(CALLS_PER_S, CALL_BURST)
    if not may_call[mod]() then text.fail("a mod makes at most %d calls of mw.fleet a second", CALLS_PER_S) end
    return server.link:outage()
  end

  function services.call(mod, ...) server.shared_data:call(mod, ...) end

  function services.subscribe(mod, topic) server.topics:subscribe(mod, topic) end

  function services.publish(mod, topic, data) server.topics:publish(mod, topic, data) end

  function services.record_move(mod, player, to, data) return server.moves:record(mod, player, to, data) end

  function services.begin_move(_, move) server.moves:begin(move) end

  return services
end
