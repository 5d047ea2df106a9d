--- Named saves of the whole world: `mw.save`, `mw.restore` and `mw.saves`.
local denials = require "moonwire.sandbox.denials"
local mod = require "moonwire.sandbox.mod"
local transaction = require "moonwire.sys.transaction"

--- Saving and restoring happen after the caller's transaction commits, when it is too late to refuse. So the name is
--- checked at once, and a bad one returns a denial.
for _, verb in ipairs { "save", "restore" } do
  mod.server[verb] = function(name)
    if name ~= nil or verb == "restore" then mod.expect(name, "string", "a save's name") end
    local problem = mod.node("save_problem", verb, name)
    if problem then return denials.new("save", problem) end
    transaction.defer(function() mod.node(verb, name) end, "mw." .. verb, true)
  end
end

function mod.server.saves() return mod.node "saves" end
