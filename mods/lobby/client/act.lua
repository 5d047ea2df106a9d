local mw = require "moonwire"

--- Makes an `on_click` that sends a request, and shows why if it is denied.
---@param request string
---@param msg table?
---@return fun()
return function(request, msg)
  return function()
    local _, denial = mw.ask(request, msg or {})
    if denial then mw.ui.toast(denial.text, "red") end
  end
end
