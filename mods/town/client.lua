--- The map. Held keys walk, the pointer shows where a building would go, and a click builds it.
local ground = require "shared.ground"
local mw = require "moonwire"

local Walker, Building = mw.entity "Walker", mw.entity "Building"

local WAYS = { w = mw.vec(0, -1), a = mw.vec(-1, 0), s = mw.vec(0, 1), d = mw.vec(1, 0) }
local MIDDLE = mw.vec(0.5, 0.5) -- of a square

local sent_heading ---@type Vector?

mw.on("tick", function()
  local heading = mw.vec(0, 0)
  for key, way in pairs(WAYS) do
    if mw.ui.down(key) then heading = heading + way end
  end
  if heading ~= sent_heading then mw.post("walk", { heading = heading }) end
  sent_heading = heading
end)

---@param x number
---@param y number
local function build(x, y)
  local _, denial = mw.ask("build", { at = ground.clamp(mw.vec(x, y)) })
  if denial then mw.ui.toast(denial.text, "red") end
end

mw.ui.key("b", mw.t "build_here", function()
  local me = Walker:get(mw.me.id)
  if me then build(me.at.x, me.at.y) end
end)

mw.ui.panel(mw.t "town", function()
  local items, pointer, me = {}, mw.ui.pointer(), Walker:get(mw.me.id)
  local function add(at, glyph, style, label)
    items[#items + 1] = { x = at.x, y = at.y, glyph = glyph, style = style, label = label }
  end
  if pointer and me then
    local square = ground.square_at(mw.vec(pointer.x, pointer.y))
    add(square + MIDDLE, "+", me.at:distance(square) <= ground.REACH and "green" or "red")
  end
  for building in Building:each() do
    add(building.at + MIDDLE, building.glyph, building.owner == mw.me and "yellow" or "normal")
  end
  for walker in Walker:each() do
    add(mw.smooth(walker, "at"), "@", walker == me and "cyan" or "normal", walker.owner.name)
  end
  local map = mw.ui.map { width = ground.WIDTH, height = ground.HEIGHT, items = items, on_click = build }
  return { map, mw.ui.text(mw.t "keys", "grey") }
end)
