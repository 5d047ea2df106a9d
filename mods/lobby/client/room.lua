--- The panel of a room whose match has not begun: its teams, and who is ready.
local act = require "client.act"
local mw = require "moonwire"
local room_title = require "shared.title"

local Mode, Seat = mw.entity "Mode", mw.entity "Seat"

--- Adds a team's heading, on which a click changes to it, and a row for each of its players.
---@param rows table[]
---@param match lobby.Match
---@param team integer
local function add_team(rows, match, team)
  local count, size, is_owner = Seat:count { team = team }, match.teams[team], (Seat:first() or {}).owner == mw.me
  local title = not size and mw.t "spectators" or #match.teams == 1 and mw.t "players" or mw.t("team", { team = team })
  local note = size and ("%d/%d"):format(count, size) or tostring(count)
  rows[#rows + 1] = { text = title, note = note, style = "bold", on_click = act("team", { team = team }) }
  for seat in Seat:each { team = team } do
    local player = assert(seat.owner)
    local can_remove = is_owner and player ~= mw.me and not seat.is_ready
    rows[#rows + 1] = {
      text = "  " .. player.name,
      note = seat.is_ready and mw.t "ready_note" or can_remove and mw.t "remove" or nil,
      style = seat.is_ready and "green" or player == mw.me and "cyan" or "normal",
      on_click = can_remove and act("remove", { who = player }) or nil,
    }
  end
end

---@param match lobby.Match
return function(match)
  local mode, seat = Mode:get(match.mode), Seat:get(mw.me.id)
  if not mode or not seat then return end
  if match.phase == "arriving" then return mw.ui.text(mw.t "arriving") end
  local widgets, rows = {}, {}
  local function add(widget) widgets[#widgets + 1] = widget end

  add(mw.ui.text(room_title(match), "bold"))
  if match.result then add(mw.ui.text(match.result, "yellow")) end
  local missing = mode.min - Seat:count() + Seat:count { team = 0 }
  if missing > 0 then add(mw.ui.text(mw.t("missing", { count = missing }), "grey")) end
  local ready = seat.is_ready and mw.t "not_ready" or match.is_again and mw.t "rematch" or mw.t "ready"
  if seat.team > 0 then
    add(mw.ui.button { text = ready, style = "green", on_click = act "ready" })
  else
    add(mw.ui.text(mw.t "click_team", "grey"))
  end
  if match.access == "queue" then
    add(mw.ui.button { text = mw.t "find_another", on_click = act("play", { mode = match.mode }) })
  end
  add(mw.ui.button { text = mw.t "leave", on_click = act "leave" })
  for team in ipairs(match.teams) do
    add_team(rows, match, team)
  end
  add_team(rows, match, 0)
  add(mw.ui.list(rows))
  return widgets
end
