--- The panel of a player who is in no room: the modes and the open rooms, or their place in the queue.
local act = require "client.act"
local mw = require "moonwire"
local shape = require "shared.shape"

local Board, Mode, Party = mw.entity "Board", mw.entity "Mode", mw.entity "Party"
local Ticket, Trip = mw.entity "Ticket", mw.entity "Trip"

local chosen ---@type string? the name of the mode whose buttons are shown

---@param mode lobby.Mode
---@return table[] rows
local function ways_to_play(mode)
  local party = Party:first()
  local style = party and party.leader ~= mw.me and "grey" or "normal"
  return {
    { text = "  " .. mw.t "find_match", style = style, on_click = act("play", { mode = mode.key }) },
    { text = "  " .. mw.t "open_public", on_click = act("open", { mode = mode.key }) },
    { text = "  " .. mw.t "open_private", on_click = act("open", { mode = mode.key, is_private = true }) },
  }
end

---@return table[] rows
local function mode_rows()
  local rows, current = {}, chosen and Mode:get(chosen) or Mode:first()
  for mode in Mode:each() do
    rows[#rows + 1] = {
      text = (mode == current and "▾ " or "▸ ") .. mode.title,
      note = shape(mode),
      style = "bold",
      on_click = function()
        chosen = mode.key --[[@as string]]
      end,
    }
    if mode == current then table.move(ways_to_play(mode), 1, 3, #rows + 1, rows) end
  end
  return rows
end

--- A click joins a room if it can be joined, and otherwise watches it.
---@return table[] rows
local function room_rows()
  local rows, board = {}, Board:first()
  for _, room in ipairs(board and board.rooms or {}) do
    local mode = Mode:get(room.mode)
    local has_seat = not room.is_queued and room.players < room.seats
    local can_join = mode and has_seat and (mode.backfill or not room.is_playing)
    rows[#rows + 1] = mode
      and {
        text = room.number .. " " .. mode.title .. ", " .. room.owner.name,
        note = ("%d/%d "):format(room.players, room.seats) .. (can_join and mw.t "join" or mw.t "watch"),
        on_click = act(can_join and "join" or "watch", { room = tostring(room.number) }),
      }
  end
  return rows
end

return function()
  local ticket, trip = Ticket:first(), Trip:first()
  if trip then return mw.ui.text(mw.t("going", { server = trip.host })) end
  if ticket and ticket.mode then
    local seconds = math.max(0, math.floor(mw.now() - ticket.since))
    return {
      mw.ui.text(mw.t("searching", { mode = ticket.mode.title, seconds = seconds })),
      mw.ui.button { text = mw.t "cancel", on_click = act "leave" },
    }
  end
  if not Mode:first() then return mw.ui.text(mw.t "no_modes", "grey") end
  local rooms = room_rows()
  return {
    mw.ui.list(mode_rows()),
    mw.ui.input { label = mw.t "code", max_bytes = 24, on_submit = function(code) act("join", { room = code })() end },
    mw.ui.text(rooms[1] and mw.t "open_rooms" or mw.t "no_rooms", "grey"),
    mw.ui.list(rooms),
  }
end
