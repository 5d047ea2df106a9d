--- How the log names a moderator who gives a command. The node learns from that label whose act it is.
local moderators = {}

---@param name string
---@param host string the address that they act from
---@return string who
function moderators.label(name, host) return ("%s (moderator at %s)"):format(name, host) end

---@param who string
---@return string? name nil if it is not a moderator
function moderators.name_in(who) return who:match "^(.*) %(moderator at [^()]*%)$" end

return moderators
