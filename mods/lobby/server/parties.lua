--- Parties: who is in one, and who leads it. Any change of members takes the party out of the queue.
local mw = require "moonwire"
local refuse = require "server.refuse"
local tickets = require "server.tickets"

local Member, Mode, Party = mw.entity "Member", mw.entity "Mode", mw.entity "Party"
local Seat, Traveller = mw.entity "Seat", mw.entity "Traveller"

---@alias lobby.FormerTicket {mode: string, size: integer, since: number, stays: boolean?}

local parties = { MAX_MEMBERS = 8 }

---@param player Player
---@return lobby.Party?
function parties.of(player)
  local member = Member:get(player.id)
  return member and member.parent --[[@as lobby.Party?]]
end

---@param party lobby.Party
---@return Player[] members the oldest first
local function members_of(party)
  local players = {}
  for member in Member:each { parent = party } do
    players[#players + 1] = member.owner
  end
  return players
end

--- Lists a player's party, or the player alone.
---@param player Player
---@return Player[]
function parties.with(player)
  local party = parties.of(player)
  return party and members_of(party) or { player }
end

--- A player who is in no party leads themselves.
---@param player Player
---@return boolean
function parties.leads(player) return (parties.of(player) or { leader = player }).leader == player end

---@param party lobby.Party
---@param text Phrase
local function tell(party, text)
  for _, player in ipairs(members_of(party)) do
    player:tell(text, "cyan")
  end
end

--- The oldest member succeeds a leader, and the last one is left without a party.
---@param player Player
---@param is_quiet boolean?
function parties.leave(player, is_quiet)
  local party = parties.of(player)
  if not party then return end
  tickets.cancel(tickets.of(player), mw.t "party_changed")
  if not is_quiet then tell(party, mw.t("left_party", { who = player })) end
  assert(Member:get(player.id)):despawn()
  local members = members_of(party)
  if #members < 2 then return party:despawn() end
  mw.show(party, members)
  if party.leader ~= player then return end
  party.leader = members[1]
  if not is_quiet then tell(party, mw.t("leads", { who = party.leader })) end
end

---@param party lobby.Party
---@param player Player
local function add(party, player)
  tickets.cancel(tickets.of(party.leader), mw.t "party_changed")
  tickets.cancel(tickets.of(player), mw.t "party_changed")
  Member:spawn({ parent = party, owner = player }, player.id)
  mw.show(party, members_of(party))
end

--- Puts a player in a leader's party, which begins with that if there is none.
---@param leader Player
---@param player Player
---@return Denial?
function parties.join(leader, player)
  if Traveller:get(leader.id) then return refuse("travelling", { who = leader }) end
  if #parties.with(leader) == parties.MAX_MEMBERS then return refuse "party_full" end
  parties.leave(player)
  local party = parties.of(leader)
  if not party then
    party = Party:spawn { leader = leader }
    add(party, leader)
  end
  add(party, player)
  tell(party, mw.t("joined_party", { who = player }))
end

--- Makes one party of players whom a trip between servers has parted. The first leads it.
---@param players Player[]
function parties.reunite(players)
  for _, player in ipairs(players) do
    parties.leave(player, true)
  end
  if not players[2] then return end
  local party = Party:spawn { leader = players[1] }
  for _, player in ipairs(players) do
    add(party, player)
  end
end

---@param leader Player
---@param other Player
---@return Denial?
local function check_authority(leader, other)
  if not parties.of(leader) then return refuse "no_party" end
  if not parties.leads(leader) then return refuse "not_leader" end
  if parties.of(other) ~= parties.of(leader) then return refuse("not_member", { who = other }) end
end

---@param leader Player
---@param other Player
---@return Denial?
function parties.remove(leader, other) return check_authority(leader, other) or parties.leave(other) end

---@param leader Player
---@param other Player
---@return Denial?
function parties.promote(leader, other)
  local denial = check_authority(leader, other)
  if denial then return denial end
  local party = assert(parties.of(leader))
  party.leader = other
  tell(party, mw.t("leads", { who = other }))
end

--- Puts a party back in the queue after its match has fallen through, with the time that it had waited. That happens
--- only once all its members are on this server and free, so that it is not split.
---@param player Player
---@param ticket lobby.FormerTicket
function parties.queue_again(player, ticket)
  local players, mode = parties.with(player), Mode:get(ticket.mode)
  if not mode or #players ~= ticket.size or not tickets.fits(mode, #players) then return end
  for _, member in ipairs(players) do
    if not member.online or tickets.of(member) or Seat:get(member.id) or Traveller:get(member.id) then return end
  end
  tickets.add(players, mode, ticket.since, ticket.stays)
end

return parties
