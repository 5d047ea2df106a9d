--- A command is answered only once all that it did is in force and on the disk. A ticket says what it still waits for.
--- Tickets are plain data, so the host can hold one while the server plays on.
local transaction = require "moonwire.sys.transaction"

---@class mw.Ticket
---@field is_handover boolean? it waits until the game has moved
---@field chore integer? the number of a save or a backup
---@field commit integer? what must be synced; it is chosen once the chore has ended and any new password is hashed

local tickets = {}

--- Makes the ticket for the command that has just run.
---@param is_prompt boolean it waits only for the unsynced data that it read, and not for all
---@param chore mw.Chore?
---@return mw.Ticket
function tickets.issue(is_prompt, chore)
  return { chore = chore and chore.number, commit = is_prompt and transaction.dependency() or nil }
end

--- Checks whether a handover has ended, and how.
---@param succession mw.Succession
---@param ticket mw.Ticket
---@return mw.Ticket? rest
---@return string? problem
local function check_handover(succession, ticket)
  if succession.state == "handing_over" or succession.state == "recalling" then return ticket end
  if succession.state == "superseded" then return nil end
  local outcome = succession.state == "hosting" and "the game goes on here" or "the game may or may not have moved"
  return nil, ("the handover failed, and %s: %s"):format(outcome, succession.problem)
end

--- Checks what a ticket still waits for.
---@param server mw.Server
---@param ticket mw.Ticket
---@return mw.Ticket? rest nil once the wait is over
---@return string? problem why the command has failed after all
function tickets.check(server, ticket)
  local saving, chore = server.saving, server.chores.by_number[ticket.chore]
  local succession = server.migration.succession
  if saving.failure then return nil, saving.failure end
  if ticket.is_handover then return check_handover(succession, ticket) end
  if chore and chore.problem then return nil, chore.problem end
  if not ticket.commit and (chore and not chore.has_ended or not server.password:poll()) then return ticket end
  local newest = saving:commit()
  local commit = ticket.commit or newest
  if saving.failure then return nil, saving.failure end
  if commit > (succession.last_shared_commit or math.huge) then
    return nil, "the game has moved to the standby, which may not have this"
  end
  return not saving:is_synced(commit) and { commit = commit } or nil
end

--- Waits for all that `check` looks at, holding up the server meanwhile. So it cannot wait for a standby.
---@param server mw.Server
---@param ticket mw.Ticket
---@return string? problem
function tickets.wait(server, ticket)
  local chore = server.chores.by_number[ticket.chore]
  if chore then server.chores:finish(chore) end
  if not ticket.commit then server.password:poll(true) end
  if not ticket.commit or not server.saving:is_synced(ticket.commit) then server.saving:wait() end
  return server.saving.failure or chore and chore.problem
end

return tickets
