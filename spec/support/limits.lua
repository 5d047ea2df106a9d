--- For the specs of docs/reference/limits.md.
--- Each is named after its row, and limits_spec.lua checks that none is missing.
local assert = require "luassert"
local inline = require "spec.support.inline"

local limits = { KIB = 1024, MIB = 1024 * 1024 }

--- `attempt(most)` must work, and `attempt(most + 1)` raise this.
function limits.edge(most, says, attempt)
  attempt(most)
  assert.matches(says, inline.error_of(attempt, most + 1), 1, true)
end

--- Budgets are wide unless they are given, so that only the limit in question is met.
function limits.serve(parts, options)
  options = options or {}
  options.budget, options.memory = options.budget or 60000, options.memory or 1024
  return inline.serve(parts, options)
end

--- An operator's command that raises if it fails.
function limits.ctl(server, ...)
  local answer = server.node:call("ctl", { ... })
  return answer.ok and answer.data or error(answer.text, 0)
end

--- Runs code in the mod `m`, after filling it in as `string.format` does.
function limits.eval(server, code, ...)
  local answer = limits.ctl(server, "eval", "m", code:format(...))
  return table.unpack(answer.values)
end

--- `format`, once for each number up to `count`.
function limits.times(count, format)
  local parts = {}
  for number = 1, count do
    parts[number] = format:gsub("#", number)
  end
  return table.concat(parts)
end

return limits
