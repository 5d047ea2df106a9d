--- The checks that every action must pass, and the operator's locks on single actions.
local mw = require "moonwire"
local rules = require "shared.rules"

local Company = mw.entity "Company"

local actions = {}

local names = {} ---@type string[]

---@return table
function actions.company() return Company:get "company" end

--- Takes money, or refuses. A handler that is refused later has this undone with the rest.
---@param price integer
---@return Denial?
function actions.pay(price)
  local company = actions.company()
  if price > company.money then
    return mw.deny("money", ("That costs $%d, and there is $%d."):format(price, company.money))
  end
  company.money = company.money - price
end

---@param action string
---@param player Player
---@return boolean
local function is_locked(action, player)
  for who in pairs(mw.store.get("lock " .. action) or {}) do
    if who == player or (type(who) == "string" and player:has_role(who)) then return true end
  end
  return false
end

--- Handles a request that changes the shared world. Requests run one at a time, so of two that race, the second
--- finds what the first left.
---@param name string
---@param xp integer
---@param handler fun(player: Player, msg: table): table|Denial|nil
function actions.define(name, xp, handler)
  names[#names + 1] = name
  mw.handle(name, function(player, msg)
    if is_locked(name, player) then return mw.deny("locked", "The operator has locked that for you.") end
    if mw.pause() then return mw.deny("paused", "The game is paused.") end
    actions.company().xp = actions.company().xp + xp
    return handler(player, msg)
  end)
end

--- Adds /lock and /unlock. Call it after the last `actions.define`, since their usage lists every action.
function actions.add_lock_commands()
  for verb, locked in pairs { lock = true, unlock = false } do
    ---@param args table
    local function change(_, args)
      local key, who = "lock " .. args.action, args.who or args.role
      local holders = mw.store.get(key) or {}
      holders[who] = locked or nil
      mw.store.set(key, next(holders) and holders)
      return ("%s is %sed for %s."):format(args.action, verb, args.who and who.name or "the role " .. who)
    end
    local usage = ("<action:%s>"):format(table.concat(names, "|"))
    mw.command(("/%s %s <who:player>"):format(verb, usage), { by = "host", help = "For one player." }, change)
    mw.command(("/%srole %s <role>"):format(verb, usage), { by = "host", help = "For a role." }, change)
  end
end

actions.define("checkout", 0, function(_, msg)
  local price, stock = rules.price(msg.basket), mw.copy(actions.company().stock)
  if price == 0 then return mw.deny("empty", "The basket is empty.") end
  for item, count in pairs(msg.basket) do
    stock[item] = stock[item] + count
    if stock[item] > 1000000 then return mw.deny("stock", "The storeroom is full.") end
  end
  actions.company().stock = stock
  return actions.pay(price) or { paid = price }
end)

actions.define("buy_wall", 50, function(_, msg)
  local company = actions.company()
  if msg.room ~= company.rooms + 1 then return mw.deny("wall", "That is not the next wall.") end
  company.rooms = msg.room
  return actions.pay(rules.WALL_PRICES[msg.room])
end)

return actions
