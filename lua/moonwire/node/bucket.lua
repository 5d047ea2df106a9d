--- A token bucket. After a stall it also holds what its rate would have let through meanwhile.
local time = require "moonwire.sys.time"

---@param per_s number
---@param burst number
---@return fun(amount: number?): boolean take
return function(per_s, burst)
  local spent, at = 0, 0
  return function(amount)
    amount = amount or 1
    spent, at = math.max(-time.backlog() * per_s, spent - (time.realtime() - at) * per_s), time.realtime()
    if spent + amount > burst then return false end
    spent = spent + amount
    return true
  end
end
