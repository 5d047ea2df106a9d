--- The commands, which also serve players who run no scripts. Without arguments, some say what a panel would show.
local actions = require "server.actions"
local board = require "server.board"
local mw = require "moonwire"
local parties = require "server.parties"
local refuse = require "server.refuse"
local rooms = require "server.rooms"
local seats = require "server.seats"

local Mode, Seat = mw.entity "Mode", mw.entity "Seat"

---@param usage string
---@param help Phrase
---@param fn fun(player: Player, args: table): Denial|Phrase|nil
local function command(usage, help, fn)
  mw.command(usage, { help = help }, function(player, args)
    if not player then return refuse "players_only" end
    return fn(player, args)
  end)
end

---@param player Player
---@return Denial?
local function list_modes(player)
  for mode in Mode:each() do
    local teams = table.concat(mw.copy(mode.teams), ":")
    player:tell(mw.t("mode_line", { name = mode.key, mode = mode.title, teams = teams }))
  end
  if not Mode:first() then return refuse "no_modes" end
end

command("/play [mode]", mw.t "help_play", function(player, args)
  if not args.mode then return list_modes(player) end
  return actions.play(player, args)
end)

command(
  "/open <mode> [access:public|private]",
  mw.t "help_open",
  function(player, args) return actions.open(player, { mode = args.mode, is_private = args.access == "private" }) end
)

command("/rooms", mw.t "help_rooms", function(player)
  local listed = board.list()
  for _, room in ipairs(listed) do
    local mode, state = assert(Mode:get(room.mode)).title, room.is_playing and mw.t "playing" or mw.t "waiting"
    local fill = ("%d/%d"):format(room.players, room.seats)
    player:tell(mw.t("room_line", { number = room.number, mode = mode, who = room.owner, fill = fill, state = state }))
  end
  return not listed[1] and mw.t "no_rooms" or nil
end)

command("/room", mw.t "help_room", function(player)
  local match = seats.find(player)
  if not match then return refuse "not_in_room" end
  player:tell(rooms.title(match))
  for seat in Seat:each { parent = match } do
    local team = seat.team == seats.SPECTATORS and mw.t "spectators" or mw.t("team", { team = seat.team })
    local is_ready = seat.is_ready and match.phase == "waiting"
    local state = seat.is_away and ", " .. mw.t "away_note" or is_ready and ", " .. mw.t "ready_note" or ""
    player:tell(assert(seat.owner).name .. ": " .. team .. state)
  end
end)

command("/join <room>", mw.t "help_join", actions.join)
command("/watch <room:text>", mw.t "help_watch", actions.watch)
command("/team <team:int>", mw.t "help_team", actions.team)
command("/ready", mw.t "help_ready", actions.ready)
command("/remove <who:player>", mw.t "help_remove", actions.remove)
command("/leave", mw.t "help_leave", actions.leave)

command(
  "/party [action:invite|accept|decline|leave|remove|promote] [who:account]",
  mw.t "help_party",
  function(player, args)
    if args.action then return actions.party(player, args) end
    local party, names = parties.of(player), {}
    if not party then return refuse "no_party" end
    for index, member in ipairs(parties.with(player)) do
      names[index] = member.name
    end
    return mw.t("party_line", { names = table.concat(names, ", "), who = party.leader })
  end
)
