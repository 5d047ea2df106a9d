--- Runs mods' specs for `ctl reload --test`, in a child process so that the game goes on.
local child = require "moonwire.program.base.child"
local text = require "moonwire.text"
local uv = require "luv"

local TIMEOUT_S, MAX_OUTPUT_BYTES = 600, 16 * 1024

--- Runs the specs of one mod after another, until some fail.
---@param mods {name: string, root: string}[]
---@param done fun(problem: string?, lines: string[]?)
return function(mods, done)
  local lines = {}
  local function test_next()
    local mod = mods[#lines + 1]
    if not mod then return done(nil, lines) end
    if not uv.fs_stat(mod.root .. "/spec") then
      lines[#lines + 1] = mod.name .. " has no specs"
      return test_next()
    end
    local options = { args = { "test", mod.root }, timeout_s = TIMEOUT_S, kept_bytes = MAX_OUTPUT_BYTES }
    child.run(options, function(has_passed, output, problem)
      if not has_passed then
        return done(("the specs of %s failed:\n%s"):format(mod.name, text.trim(output .. "\n" .. (problem or ""))))
      end
      lines[#lines + 1] = ("the specs of %s passed (%s)"):format(mod.name, output:match "(%d+) success" or "all")
      test_next()
    end)
  end
  test_next()
end
