--- The day by which rewards are counted. It starts at midnight UTC, and a client has the server's date.
local mw = require "moonwire"

local calendar = {}

---@return integer days since 1970
function calendar.today() return mw.utc() // 86400 end

return calendar
