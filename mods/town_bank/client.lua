--- Shows the player's coins, the daily reward and the leaderboard.
local calendar = require "shared.calendar"
local mw = require "moonwire"

local Purse, Board = mw.entity "Purse", mw.entity "Board"

local function collect()
  local _, denial = mw.ask "collect"
  if denial then mw.ui.toast(denial.text, "red") end
end

mw.ui.panel(mw.t "bank", function()
  local purse, board, rows = Purse:get(mw.me.id), Board:get "board", {}
  if not purse or not board then return end
  for place, rank in ipairs(board.richest) do
    rows[place] = { text = ("%d. %s"):format(place, rank.who.name), note = tostring(rank.coins) }
  end
  local is_due = purse.rewarded_on < calendar.today()
  return {
    mw.ui.text(mw.t("balance", { count = purse.coins }), "yellow"),
    mw.ui.button { text = mw.t "collect", on_click = is_due and collect or nil },
    mw.ui.list(rows),
  }
end)
