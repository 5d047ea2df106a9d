--- The field and the lasers. The screen is drawn from the replicated state, and only a key or click sends anything,
--- so a change that arrives can never go back out.
local mw = require "moonwire"
local optics = require "shared.optics"

local Character, Laser, Seeker = mw.entity "Character", mw.entity "Laser", mw.entity "Seeker"

local STRIDE, SWEEP_LENGTH, CODES = 5, 14, { 1688, 1111, 1234, 1555 }

local told = mw.keep "told"

mw.on("denied", function(_, denial)
  if not told[denial.reason] then mw.ui.chat(denial.text, "red") end
  told[denial.reason] = true
end)

---@param code integer
---@return integer
local function next_code(code)
  for index, known in ipairs(CODES) do
    if known == code then return CODES[index % #CODES + 1] end
  end
  return CODES[1]
end

---@param change fun(laser: designator.Laser): table
local function operate(change)
  return function()
    local laser = Laser:get(mw.me.id)
    if not laser then return end
    local msg = change(laser)
    msg.laser = laser
    mw.post("operate", msg)
  end
end

for _, way in ipairs { { "i", 0, -1 }, { "j", -1, 0 }, { "k", 0, 1 }, { "l", 1, 0 } } do
  mw.ui.key(way[1], "walk", function()
    local me = Character:get(mw.me.id)
    local goal = me and optics.on_field(me.at + mw.vec(way[2], way[3]) * STRIDE)
    if me then mw.post("walk", { character = me, goal = goal }) end
  end)
end

for _, way in ipairs { { "I", 0, -1 }, { "J", -1, 0 }, { "K", 0, 1 }, { "L", 1, 0 } } do
  mw.ui.key(way[1], "aim", function()
    local laser = Laser:get(mw.me.id)
    local target = laser and optics.on_field(laser.target + mw.vec(way[2], way[3]) * STRIDE)
    if laser then mw.post("aim", { laser = laser, target = target }) end
  end)
end

mw.ui.key("f", "laser", operate(function(laser) return { on = not laser.on } end))
mw.ui.key("c", "code", operate(function(laser) return { code = next_code(laser.code) } end))
mw.ui.key("+", "power", operate(function(laser) return { power = math.min(1, laser.power + 0.1) } end))
mw.ui.key("-", "power", operate(function(laser) return { power = math.max(0, laser.power - 0.1) } end))

mw.command("/code <code:int>", { help = "Set your laser's code." }, function(_, args)
  if args.code < 1111 or args.code > 1788 then return "A code is from 1111 to 1788." end
  operate(function() return { code = args.code } end)()
end)

---@param map Map
---@param laser designator.Laser
local function draw_carrier(map, laser)
  local character = laser.parent --[[@as Entity]]
  local at, spot, mine = mw.smooth(character, "at"), mw.smooth(laser, "target"), character.owner == mw.me
  if laser.on then table.insert(map.lines, { from = at, to = spot, style = "red" }) end
  if laser.on or mine then
    table.insert(
      map.items,
      { x = spot.x, y = spot.y, glyph = laser.on and "✶" or "+", style = laser.on and "red" or "grey" }
    )
  end
  table.insert(
    map.items,
    { x = at.x, y = at.y, glyph = "@", label = character.owner.name, style = mine and "cyan" or "normal" }
  )
end

---@param map Map
---@param seeker designator.Seeker
local function draw_seeker(map, seeker)
  local at, bearing, style =
    seeker.at, optics.sweep(seeker, mw.now()), seeker.state == "tracking" and "green" or "yellow"
  local sweep = at + mw.vec(math.cos(bearing), math.sin(bearing)) * SWEEP_LENGTH
  local to = seeker.lock and mw.smooth(seeker.lock, "target") or seeker.state == "searching" and sweep
  if to then table.insert(map.lines, { from = at, to = to, style = style }) end
  table.insert(map.items, { x = at.x, y = at.y, glyph = "◆", label = seeker.state, style = style })
end

---@param x number
---@param y number
local function aim_at(x, y)
  local laser = Laser:get(mw.me.id)
  if laser then mw.post("aim", { laser = laser, target = { x = x, y = y } }) end
end

mw.ui.panel("Field", function()
  local map = { width = optics.WIDTH, height = optics.HEIGHT, items = {}, lines = {}, on_click = aim_at }
  for seeker in Seeker:each() do
    draw_seeker(map, seeker)
  end
  for laser in Laser:each() do
    draw_carrier(map, laser)
  end
  return mw.ui.map(map)
end)

-- Any laser's row can be clicked. It is the server that refuses another player's.
mw.ui.panel("Lasers", function()
  local rows, mine = {}, Laser:get(mw.me.id)
  for laser in Laser:each() do
    rows[#rows + 1] = {
      text = laser.parent.owner.name,
      note = ("%d %s"):format(laser.code, laser.on and " on" or "off"),
      style = laser.on and "red" or "normal",
      on_click = function() mw.post("operate", { laser = laser, on = not laser.on }) end,
    }
  end
  for seeker in Seeker:each() do
    rows[#rows + 1] = {
      text = "Seeker",
      note = ("%d %s"):format(seeker.code, seeker.state),
      style = seeker.state == "tracking" and "green" or "yellow",
      on_click = function() mw.post("tune", { seeker = seeker, code = next_code(seeker.code) }) end,
    }
  end
  local power = mine
    and mw.ui.gauge { label = "Power", value = mine.power, text = ("%.0f%%"):format(mine.power * 100), style = "red" }
  return { mw.ui.list(rows), power }
end)
