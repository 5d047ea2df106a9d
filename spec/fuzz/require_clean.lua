--- Takes the results of pcall, and raises unless the call worked or was refused in words that are meant for people.
--- An error that has a place in Moonwire's Lua, or Lua's own wording, is a finding.
return function(ok, problem)
  if ok then return end
  assert(type(problem) == "string", "an error that is no text")
  local first = problem:match "^[^\n]*"
  if first:find "moonwire/[%w/_]+%.lua:%d+:" or first:find "^bad argument" or first:find "stack overflow$" then
    error(problem, 0)
  end
end
