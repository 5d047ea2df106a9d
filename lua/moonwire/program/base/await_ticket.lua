--- Waits until a ticket from a server has nothing left to wait for: the disk, a save or the hashing of a password.
local loop = require "moonwire.program.base.loop"

local POLL_MS = 2

---@param node mw.CoreNode
---@param ticket mw.Ticket
---@param done fun(problem: string?) the problem is why the command has failed after all
local function await_ticket(node, ticket, done)
  local rest, problem = node:call("check_ticket", ticket)
  if problem or not rest then return done(problem) end
  loop.after(POLL_MS, function() await_ticket(node, rest, done) end)
end

return await_ticket
