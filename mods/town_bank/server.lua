--- Keeps each player's coins. Other mods move them through `charge` and `pay`, inside their own transactions.
local calendar = require "shared.calendar"
local mw = require "moonwire"

local Purse, Board = mw.entity "Purse", mw.entity "Board"

---@param player Player
---@return town_bank.Purse
local function purse_of(player)
  local purse = Purse:get(player.id)
  if purse then return purse end
  purse = Purse:spawn({ owner = player }, player.id)
  mw.show(purse, { player })
  return purse
end

local function update_board()
  local richest = {}
  for place, purse in ipairs(Purse:top("coins", 3)) do
    richest[place] = { who = purse.owner, coins = purse.coins }
  end
  local board = Board:get "board" or Board:spawn({}, "board")
  board.richest = richest
end

---@param player Player
---@param coins integer
local function pay(player, coins)
  mw.add(purse_of(player), "coins", coins)
  update_board()
end

---@param player Player
---@param coins integer
---@return Denial?
local function charge(player, coins)
  local lacking = coins - purse_of(player).coins
  if lacking > 0 then return mw.deny("poor", mw.t("poor", { count = lacking })) end
  pay(player, -coins)
end

mw.export { pay = pay, charge = charge }

mw.on("load", update_board)
mw.on("join", purse_of)

--- A player who came after the save has no purse in it.
mw.on("restored", function()
  for _, player in ipairs(mw.players()) do
    purse_of(player)
  end
  update_board()
end)

mw.handle("collect", function(player)
  local purse = purse_of(player)
  if purse.rewarded_on >= calendar.today() then return mw.deny("collected", mw.t "collected") end
  purse.rewarded_on = calendar.today()
  pay(player, mw.settings.daily_reward)
end)

-- An `account` is any player who has ever joined, so coins can be left for somebody who is away.
mw.command("/pay <to:account> <coins:int>", { help = mw.t "pay_help" }, function(player, args)
  if args.coins < 1 then return mw.deny("amount", mw.t "amount") end
  local denial = player and charge(player, args.coins) -- the operator's coins come from nowhere
  if denial then return denial end
  pay(args.to, args.coins)
  if player and args.to.online then args.to:tell(mw.t("received", { from = player, count = args.coins }), "green") end
  return mw.t("paid", { to = args.to, count = args.coins })
end)
