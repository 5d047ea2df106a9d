--- Decides who plays with whom. It works on plain data, so the tickets may be those of any server.
--- Each ticket has a window of skills around its own. Tickets can play together if their windows all overlap.
local new_packer = require "server.packing"

---@class lobby.Candidate
---@field size integer
---@field skill integer
---@field reach integer how far its window goes to each side
---@field waited integer seconds
---@field id integer its ticket's key
---@field server string
---@field stays boolean
---@field is_matched boolean?

---@alias lobby.Place {ticket: lobby.Candidate, team: integer}
---@alias lobby.Gap {id: integer, skill: integer, free: integer[]} a match that lacks players, and how many in each team

local MAX_PARTY, INDEXES = 8, 1 << 20

local matcher = {}

--- Sorts by an integer, and keeps the order of equals. Numbers sort much faster than tables, and that cannot be paced.
---@param tickets lobby.Candidate[]
---@param key fun(ticket: lobby.Candidate): integer
---@param pace lobby.Pace
---@return lobby.Candidate[]
function matcher.sorted(tickets, key, pace)
  local sorted = {}
  for index, ticket in ipairs(tickets) do
    sorted[index] = key(ticket) * INDEXES + index
    pace(2)
  end
  table.sort(sorted)
  pace(4 * #sorted)
  for index, number in ipairs(sorted) do
    sorted[index] = tickets[number % INDEXES]
  end
  return sorted
end

--- Fills a gap with the first tickets that fit, each in the emptiest team.
---@param gap lobby.Gap
---@param reach integer how far the match's own window goes
---@param tickets lobby.Candidate[]
---@param pace lobby.Pace
---@return lobby.Place[]
function matcher.backfill(gap, reach, tickets, pace)
  local places, free = {}, gap.free
  local most = math.max(table.unpack(free))
  for _, ticket in ipairs(tickets) do
    if most == 0 then break end
    pace(1)
    if not ticket.is_matched and ticket.size <= most and math.abs(ticket.skill - gap.skill) <= ticket.reach + reach then
      local team = 1
      while free[team] < most do
        team = team + 1
      end
      places[#places + 1], free[team] = { ticket = ticket, team = team }, most - ticket.size
      ticket.is_matched, most = true, math.max(table.unpack(free))
    end
  end
  return places
end

--- Takes the first tickets of the sizes that each team needs. The strongest goes first, to the weakest team that still
--- needs its size, which evens the teams out.
---@param needs integer[][] the sizes of the parties for each team
---@param open lobby.Candidate[][] by size
---@return lobby.Place[]
local function deal(needs, open)
  local places, lacks, strength = {}, {}, {}
  for team, sizes in ipairs(needs) do
    lacks[team], strength[team] = {}, 0
    for _, size in ipairs(sizes) do
      lacks[team][size] = (lacks[team][size] or 0) + 1
      places[#places + 1] = { ticket = table.remove(open[size], 1), order = #places }
    end
  end
  table.sort(places, function(a, b)
    if a.ticket.skill == b.ticket.skill then return a.order < b.order end
    return a.ticket.skill > b.ticket.skill
  end)
  local lowest = places[#places].ticket.skill
  for _, place in ipairs(places) do
    local ticket, best = place.ticket, nil
    for team, lack in ipairs(lacks) do
      if (lack[ticket.size] or 0) > 0 and (not best or strength[team] < strength[best]) then best = team end
    end
    assert(best, "the tickets are those that the teams need")
    lacks[best][ticket.size] = lacks[best][ticket.size] - 1
    strength[best] = strength[best] + (ticket.skill - lowest) * ticket.size
    place.team, ticket.is_matched = best, true
  end
  return places
end

--- Drops the tickets whose windows end below a skill, until as many are known to be left as a match could use.
---@param tickets lobby.Candidate[]
---@param skill integer
---@param useful integer
---@return integer count
local function count_open(tickets, skill, useful)
  local count = 0
  while count < useful and tickets[count + 1] do
    local ticket = tickets[count + 1]
    if ticket.skill + ticket.reach < skill then
      table.remove(tickets, count + 1)
    else
      count = count + 1
    end
  end
  return count
end

--- Makes matches until no more is possible. It goes up through the skills, and stops wherever a window begins to see
--- whether the windows that are open there fill the teams. Any set of overlapping windows is open where the last of
--- them begins, so none is missed.
---@param teams integer[] their sizes
---@param tickets lobby.Candidate[]
---@param pace lobby.Pace
---@param on_match fun(places: lobby.Place[])
function matcher.match(teams, tickets, pace, on_match)
  local pack, open, seats = new_packer(teams, pace), {}, 0
  for _, size in ipairs(teams) do
    seats = seats + size
  end
  for size = 1, math.min(MAX_PARTY, math.max(table.unpack(teams))) do
    open[size] = {}
  end
  for _, ticket in ipairs(matcher.sorted(tickets, function(each) return each.skill - each.reach end, pace)) do
    if open[ticket.size] and not ticket.is_matched then
      table.insert(open[ticket.size], ticket)
      local counts, players = {}, 0
      for size, list in ipairs(open) do
        counts[size] = count_open(list, ticket.skill - ticket.reach, seats // size)
        players = players + counts[size] * size
        pace(2 + counts[size])
      end
      local needs = players >= seats and pack(counts)
      if needs then on_match(deal(needs, open)) end
    end
  end
end

return matcher
