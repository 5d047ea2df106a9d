--- Resyncs a client whose simulation keeps drifting from the server's. All the mods that use it share one cooldown,
--- since a resync fetches the state of them all.
local mw = require "moonwire"
local policy = require "shared.policy"

local state = mw.keep("state", { streaks = {} })

mw.export {
  --- Call this at each correction, with how far off the client was. It resyncs if the policy says so.
  ---@param key any what was corrected, such as its entity
  ---@param error number
  ---@param limits drift.Limits?
  ---@return boolean resynced
  observe = function(key, error, limits)
    assert(key ~= nil and type(error) == "number", "drift.observe takes a key and the error, and then any limits")
    for name in pairs(limits or {}) do
      assert(name == "large" or name == "streak" or name == "cooldown", "the limits are large, streak and cooldown")
    end
    if not policy.observe(state, key, error, mw.realtime(), limits or {}) then return false end
    mw.log.warn(("resyncing: %s stays %.1f off"):format(key, error))
    mw.resync()
    return true
  end,
}
