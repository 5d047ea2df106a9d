--- The commands, which also serve players who run no scripts. Without arguments, some say what a panel would show.
local actions = require "server.actions"
local board = require "server.board"
local matches = require "server.matches"
local mw = require "moonwire"
local parties = require "server.parties"
local refuse = require "server.refuse"
local seats = require "server.seats"
local shape = require "shared.shape"
local title = require "shared.title"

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
    player:tell(mw.t("mode_line", { name = mode.key, mode = mode.title, teams = shape(mode, player) }))
  end
  if not Mode:first() then return refuse "no_modes" end
end

command("/play [mode:text]", mw.t "help_play", function(player, args)
  if args.mode then return actions.play(player, args) end
  if not matches.recover(player) then return list_modes(player) end
end)

command(
  "/open <mode> [access:public|private]",
  mw.t "help_open",
  function(player, args) return actions.open(player, { mode = args.mode, is_private = args.access == "private" }) end
)

---@return Phrase[]
local function room_lines()
  local lines, can_watch = {}, false
  for index, room in ipairs(board.list()) do
    local mode, state = assert(Mode:get(room.mode)).title, room.is_playing and mw.t "playing" or mw.t "waiting"
    local fill = ("%d/%d"):format(room.players, room.seats)
    lines[index] =
      mw.t("room_line", { number = room.number, mode = mode, who = room.owner, fill = fill, state = state })
    can_watch = can_watch or room.is_playing and mw.settings.spectators > 0
  end
  if can_watch then lines[#lines + 1] = mw.t "how_to_watch" end
  return lines[1] and lines or { mw.t "no_rooms" }
end

mw.command("/rooms", { help = mw.t "help_rooms" }, function(player)
  if player and matches.recover(player) then return end
  local for_operator = {}
  for index, line in ipairs(room_lines()) do
    if player then
      player:tell(line)
    else
      for_operator[index] = mw.translate(line)
    end
  end
  return not player and table.concat(for_operator, "\n") or nil
end)

command("/room", mw.t "help_room", function(player)
  matches.recover(player)
  local match = seats.find(player)
  if not match then return refuse "not_in_room" end
  player:tell(title(match))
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
