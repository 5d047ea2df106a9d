--- A host's count of the ballots, which keeps it and its standby from both going on after they lose each other.
---
--- Each connection of a remote player has one ballot, which its client gives either to the standby or back to the host.
--- The standby takes over only with more than half of the ballots that it knows of. So the host may go on without it
--- once half or more have come back. It does not know which of the unacknowledged records the standby has, so that must
--- hold for the list of voters after each of them.

---@class mw.Ballots
---@field voters table<integer, string> by ballot, the account; as of the last record that was acknowledged
---@field unacknowledged {number: integer, changes: table<integer, string|false>}[] the later records that change it
---@field holders table<integer, string> by ballot, the account; for all of those ballots
---@field returned table<integer, true>
local Ballots = {}
Ballots.__index = Ballots

---@return mw.Ballots
function Ballots.new()
  local self = { voters = {}, unacknowledged = {}, holders = {}, returned = {} }
  return setmetatable(self, Ballots)
end

--- Adds the changes of voters in a record that is being sent.
---@param number integer
---@param changes table<integer, string|false> false for a voter who has left
function Ballots:record(number, changes)
  if next(changes) then table.insert(self.unacknowledged, { number = number, changes = changes }) end
  for ballot, account in pairs(changes) do
    self.holders[ballot] = account or self.holders[ballot]
  end
end

---@param number integer the standby has every record up to this one
function Ballots:acknowledge(number)
  while self.unacknowledged[1] and self.unacknowledged[1].number <= number do
    for ballot, account in pairs(table.remove(self.unacknowledged, 1).changes) do
      self.voters[ballot] = account or nil
      if not account then
        self.holders[ballot], self.returned[ballot] = nil, nil
      end
    end
  end
end

--- Takes a ballot back, if it is that account's.
---@param ballot any
---@param account string
function Ballots:take_back(ballot, account)
  if self.holders[ballot] == account then self.returned[ballot] = true end
end

--- Whether so many ballots have come back that the standby cannot take over.
---@return boolean
function Ballots:has_quorum()
  local is_voter, lead = {}, 0 -- how many more ballots have come back than are still out
  local function count(changes)
    for ballot, account in pairs(changes) do
      local weight = self.returned[ballot] and 1 or -1
      lead = lead + (account and weight or 0) - (is_voter[ballot] and weight or 0)
      is_voter[ballot] = account and true
    end
    return lead >= 0
  end
  if not count(self.voters) then return false end
  for _, record in ipairs(self.unacknowledged) do
    if not count(record.changes) then return false end
  end
  return true
end

return Ballots
