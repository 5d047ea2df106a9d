--- Makes a token bucket: a function that takes tokens, and returns false if there are too few.
--- After the node has stalled, the bucket also holds the tokens that it would have gained meanwhile.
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
