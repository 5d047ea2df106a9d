--- Has a server make the steps that shorten a reload's pause, one at each turn of the loop. See
--- node/server/head_start.lua.
local loop = require "moonwire.program.base.loop"
local uv = require "luv"

---@class mw.HeadStartResult
---@field job integer for `begin_ctl`
---@field longest_ms number of its steps, each of which held up the server too

---@param node mw.CoreNode
---@param names string[] none for all that run
---@param done fun(result: mw.HeadStartResult)
return function(node, names, done)
  local result = { job = node:call("begin_head_start", names), longest_ms = 0 }
  local function step()
    local started_ns = uv.hrtime()
    if loop.is_stopping() or node:call("step_head_start", result.job) then return done(result) end
    result.longest_ms = math.max(result.longest_ms, (uv.hrtime() - started_ns) / 1e6)
    uv.update_time()
    loop.after(1, step)
  end
  step()
end
