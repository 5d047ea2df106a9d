--- The map of the floor, and walking on it.
local mw = require "moonwire"
local rules = require "shared.rules"

local Avatar, Cable, Company, Device = mw.entity "Avatar", mw.entity "Cable", mw.entity "Company", mw.entity "Device"
local Figure, Job, Rack = mw.entity "Figure", mw.entity "Job", mw.entity "Rack"

local HEARTBEAT_S, STRIDE = 1, 2
local LOOKS =
  { { "@", "cyan" }, { "&", "magenta" }, { "§", "yellow" }, { "Ω", "green" }, { "¥", "blue" }, { "%", "red" } }
local ARROWS = { north = "↑", east = "→", south = "↓", west = "←" }

local floor = {}

---@return table?
function floor.me() return Avatar:get(mw.me.id) end

--- When the last input was sent. Only the newest input counts, so a heartbeat waits a while after a goal, or it could
--- replace a goal that is still on its way.
local sent_at = -math.huge

---@param goal Vec2?
local function walk(goal)
  sent_at = mw.realtime()
  mw.post("walk", { goal = goal and rules.on_floor(goal, rules.ROOMS) })
end

-- The heartbeat is sent from `tick`, because timers stop while the game is paused and ticks do not.
mw.on("tick", function()
  if mw.realtime() >= sent_at + HEARTBEAT_S then walk() end
end)

for _, way in ipairs { { "w", 0, -1 }, { "a", -1, 0 }, { "s", 0, 1 }, { "d", 1, 0 } } do
  mw.ui.key(way[1], "walk", function()
    local me = floor.me()
    if me then walk(me.at + mw.vec(way[2], way[3]) * STRIDE) end
  end)
end

--- With a rack in hand, this puts it down. Otherwise it walks there.
---@param x number
---@param y number
local function click(x, y)
  local me, tile = floor.me(), rules.on_floor({ x = x, y = y }, rules.ROOMS)
  if me and me.carrying == "rack" then mw.post("place_rack", { x = math.floor(tile.x), y = math.floor(tile.y) }) end
  walk { x = x, y = y + (me and me.carrying == "rack" and 1 or 0) }
end

mw.ui.key("e", "place or use a rack", function()
  local me, nearest, best = floor.me(), nil, 3
  if not me then return end
  if me.carrying == "rack" then return click(me.at.x, me.at.y) end
  for rack in Rack:each() do
    local distance = me.at:distance { x = rack.x + 0.5, y = rack.y + 0.5 }
    if distance < best then
      nearest, best = rack, distance
    end
  end
  mw.post("use", { rack = nearest and nearest.user ~= mw.me and nearest or nil })
end)

---@param map Map
---@param rooms integer
local function draw_walls(map, rooms)
  local right, bottom = rooms * rules.ROOM_WIDTH, rules.DEPTH
  local corners = { { x = 0, y = 0 }, { x = right, y = 0 }, { x = right, y = bottom }, { x = 0, y = bottom } }
  for index, corner in ipairs(corners) do
    table.insert(map.lines, { from = corner, to = corners[index % 4 + 1] })
  end
  if rooms == rules.ROOMS then return end
  local function buy() mw.post("buy_wall", { room = rooms + 1 }) end
  local label = ("wall $%d"):format(rules.WALL_PRICES[rooms + 1])
  table.insert(
    map.items,
    { x = right + 1, y = bottom / 2, glyph = "▶", label = label, style = "grey", on_click = buy }
  )
end

---@param rack datacenter.Rack
---@return Vec2
local function centre(rack) return { x = rack.x + 0.5, y = rack.y + 0.5 } end

---@param map Map
local function draw_equipment(map)
  for cable in Cable:each() do
    if cable.a and cable.b then
      table.insert(map.lines, { from = centre(cable.a.parent), to = centre(cable.b.parent), style = "blue" })
    end
  end
  for rack in Rack:each() do
    local item = centre(rack) --[[@as MapItem]]
    item.glyph, item.label = "█", rack.user and "in use: " .. rack.user.name
    item.style = Device:first { parent = rack, broken = true } and "red"
      or rack.user and "yellow"
      or Device:first { parent = rack } and "green"
      or "grey"
    function item.on_click() mw.post("use", { rack = rack.user ~= mw.me and rack or nil }) end
    table.insert(map.items, item)
  end
end

---@param map Map
local function draw_people(map)
  for figure in Figure:each() do
    local at, employee = mw.smooth(figure, "at"), figure.employee
    local job = employee and Job:get(employee.job)
    table.insert(map.items, { x = at.x, y = at.y, glyph = job and job.glyph or "?", style = "dim" })
  end
  for avatar in Avatar:each() do
    local at, look = mw.smooth(avatar, "at"), LOOKS[avatar.look]
    local doing = avatar.state == "working" and " ⚒" or avatar.state ~= "idle" and " " .. ARROWS[avatar.facing] or ""
    local label = avatar.owner.name .. doing .. (avatar.carrying and " [" .. avatar.carrying .. "]" or "")
    table.insert(map.items, { x = at.x, y = at.y, glyph = look[1], style = look[2], label = label })
  end
end

---@return Widget[]?
function floor.panel()
  local company = Company:get "company"
  if not company then return nil end
  local map = { width = rules.ROOMS * rules.ROOM_WIDTH, height = rules.DEPTH, items = {}, lines = {}, on_click = click }
  draw_walls(map, company.rooms)
  draw_equipment(map)
  draw_people(map)
  local pace = mw.pause() and "  PAUSED" or mw.speed() ~= 1 and ("  %d×"):format(mw.speed()) or ""
  local status = ("$%d   XP %d   rep %d   day %d, %02d:%02d%s"):format(
    company.money,
    company.xp,
    company.reputation,
    company.day,
    company.time // 60,
    company.time % 60,
    pace
  )
  return { mw.ui.text(status, mw.pause() and "yellow" or "bold"), mw.ui.map(map) }
end

return floor
