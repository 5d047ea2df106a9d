--- Makes the answer to an operator's command that was not carried out.

---@class mw.Answer the answer to an operator's command
---@field ok boolean
---@field text string for people
---@field data table for `--json`

---@param problem string
---@return mw.Answer
return function(problem) return { ok = false, text = problem, data = { error = problem } } end
