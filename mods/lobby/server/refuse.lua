local mw = require "moonwire"

--- Makes a denial whose text is the locale's entry of the same name.
---@param reason string
---@param values table?
---@return Denial
return function(reason, values) return mw.deny(reason, mw.t(reason, values)) end
