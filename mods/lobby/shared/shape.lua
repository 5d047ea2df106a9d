local mw = require "moonwire"

--- Puts the sizes of a mode's teams in words, such as "2 v 2".
---@param mode lobby.Mode
---@param reader Player?
---@return string
return function(mode, reader) return table.concat(mode.teams, " " .. mw.translate(mw.t "versus", reader) .. " ") end
