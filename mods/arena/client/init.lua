--- The screen: the level with all that is in it, and the scores.
local level = require "shared.level"
local mw = require "moonwire"
local rules = require "shared.rules"
require "client.controls"

local Fighter, Shot, Pickup = mw.entity "Fighter", mw.entity "Shot", mw.entity "Pickup"

mw.ui.panel(mw.t "arena", function()
  if not Fighter:first() then return end
  local map = { width = level.WIDTH, height = level.HEIGHT, items = {}, lines = {} }
  local function line(from, to, style) table.insert(map.lines, { from = from, to = to, style = style }) end
  local function item(at, glyph, style, label)
    table.insert(map.items, { x = at.x, y = at.y, glyph = glyph, style = style, label = label })
  end

  for _, wall in ipairs(level.WALLS) do
    for _, corner in ipairs { mw.vec(wall[1].x, wall[2].y), mw.vec(wall[2].x, wall[1].y) } do
      line(wall[1], corner, "blue")
      line(wall[2], corner, "blue")
    end
  end
  for pickup in Pickup:each() do
    if mw.now() >= pickup.back_at then item(pickup.at, pickup.kind == "health" and "♥" or "▲", "green") end
  end
  for shot in Shot:each() do
    local flown = rules.flown(shot)
    local tip = shot.from + level.direction(shot.heading) * flown
    if shot.weapon == "beam" then line(shot.from, tip, "yellow") end
    if shot.weapon == "rocket" then item(tip, flown < shot.range and "•" or "✶", "yellow") end
  end
  for fighter in Fighter:each() do
    local at, is_up, is_mine = mw.smooth(fighter, "at"), fighter.health > 0, fighter.owner == mw.me
    local aim, style = level.direction(mw.smooth(fighter, "heading")), is_mine and "cyan" or "red"
    local label = fighter.owner and not is_mine and fighter.name or nil
    if is_up then line(at, at + aim * math.min(is_mine and 4 or 2, level.range(at, aim)), style) end
    item(at, not is_up and "×" or is_mine and "@" or "●", style, label)
  end
  return mw.ui.map(map)
end)

mw.ui.panel(mw.t "scores", function()
  local me, rows = Fighter:first { owner = mw.me }, {}
  for place, fighter in ipairs(Fighter:top("score", 20)) do
    rows[place] = { text = fighter.name, note = tostring(fighter.score), style = fighter == me and "cyan" or "normal" }
  end
  if not me then return rows[1] and mw.ui.list(rows) end
  return {
    mw.ui.gauge { label = "♥", value = me.health, max = 100, text = tostring(me.health), style = "green" },
    mw.ui.text(me.health > 0 and mw.t("rockets", { count = me.rockets }) or mw.t "down"),
    mw.ui.text(mw.t "keys", "grey"),
    mw.ui.list(rows),
  }
end)
