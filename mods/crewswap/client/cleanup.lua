--- Runs the steps that tidy up after a change of character.
local cleanup = {}

---@class crewswap.Step
---@field name string
---@field run fun()
---@field failed boolean?

--- Each step is protected: one that fails does not block the others, and is reported once and left out from then on.
---@param steps crewswap.Step[]
---@param report fun(message: string)
function cleanup.run(steps, report)
  for _, step in ipairs(steps) do
    if not step.failed then
      local ok, problem = pcall(step.run)
      step.failed = not ok
      if not ok then report(("could not %s: %s"):format(step.name, problem)) end
    end
  end
end

return cleanup
