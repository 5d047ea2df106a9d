--- Decides when a client should fetch the server's state afresh. Two simulations never agree exactly, and one late
--- packet causes one large error, so neither calls for it. Large errors in several corrections in a row do.
local policy = {}

---@class drift.Limits
---@field large number? an error above this is large; 1 by default
---@field streak integer? how many in a row; 4
---@field cooldown number? seconds between resyncs; 15

---@class drift.State
---@field streaks table<any, integer> for each thing that is corrected
---@field resynced_at number?

--- Records one correction. What is found during the cooldown does not count towards the next resync.
---@param state drift.State
---@param key any
---@param error number
---@param now number
---@param limits drift.Limits
---@return boolean resync
function policy.observe(state, key, error, now, limits)
  local cooling = state.resynced_at and now < state.resynced_at + (limits.cooldown or 15)
  state.streaks[key] = not cooling and error > (limits.large or 1) and (state.streaks[key] or 0) + 1 or nil
  if (state.streaks[key] or 0) < (limits.streak or 4) then return false end
  state.streaks, state.resynced_at = {}, now
  return true
end

return policy
