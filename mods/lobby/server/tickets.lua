--- Places in the queue. A ticket is for a whole party, or for a player who has none.
local mw = require "moonwire"
local skills = require "server.skills"

local Mode, Ticket, Waiting = mw.entity "Mode", mw.entity "Ticket", mw.entity "Waiting"

--- Other servers name a ticket by its key. The keys start anywhere, so that a restarted server does not use one again.
local numbers = mw.keep("ticket numbers", { last = math.random(1 << 40) })

local tickets = {}

---@param player Player
---@return lobby.Ticket?
function tickets.of(player)
  local waiting = Waiting:get(player.id)
  return waiting and waiting.parent --[[@as lobby.Ticket?]]
end

--- Finds a ticket that a plan names, unless it was cancelled or matched after the plan was made.
---@param id integer
---@param mode string
---@return lobby.Ticket?
function tickets.find(id, mode)
  local ticket = Ticket:get(id)
  return ticket and ticket.mode == Mode:get(mode) and ticket or nil
end

---@param ticket lobby.Ticket
---@return Player[]
function tickets.players(ticket)
  local players = {}
  for waiting in Waiting:each { parent = ticket } do
    players[#players + 1] = waiting.owner
  end
  return players
end

--- Whether the mode has a team that is large enough for a party.
---@param mode lobby.Mode
---@param size integer
---@return boolean
function tickets.fits(mode, size) return size <= math.max(table.unpack(mode.teams)) end

---@param players Player[]
---@param mode lobby.Mode
---@param since number
---@param stays boolean?
function tickets.add(players, mode, since, stays)
  local skill = math.floor(skills.mean(players, mode.key --[[@as string]]))
  repeat
    numbers.last = numbers.last + 1
  until not Ticket:get(numbers.last)
  local fields = { mode = mode, size = #players, since = since, skill = skill, stays = stays }
  local ticket = Ticket:spawn(fields, numbers.last)
  mw.show(ticket, players)
  for _, player in ipairs(players) do
    Waiting:spawn({ parent = ticket, owner = player }, player.id)
    player:tell(mw.t("queued", { mode = mode.title }), "grey")
  end
end

---@param ticket lobby.Ticket?
---@param why Phrase is told to its players
function tickets.cancel(ticket, why)
  if not ticket then return end
  for _, player in ipairs(tickets.players(ticket)) do
    player:tell(mw.t("unqueued", { why = why }), "grey")
  end
  ticket:despawn()
end

return tickets
