--- The map widget. The mods give smoothed positions, and are asked for them at every frame.
local paint = require "paint"

local graphics = love.graphics
local MARGIN, TAG_HEIGHT = 16, 18

--- Each goes above its item, or higher if another is in the way.
---@param tags {text: string, style: string?, x: number, y: number}[]
---@param left number
---@param right number
local function draw_tags(tags, left, right)
  paint.font(12)
  for index, tag in ipairs(tags) do
    tag.width = paint.width(tag.text) + 12
    tag.x = math.max(left, math.min(right - tag.width, tag.x - tag.width / 2))
    for _ = 1, 3 do
      for other = math.max(1, index - 50), index - 1 do
        local near = tags[other]
        local overlaps = tag.x < near.x + near.width
          and near.x < tag.x + tag.width
          and math.abs(tag.y - near.y) < TAG_HEIGHT
        if overlaps then tag.y = near.y - TAG_HEIGHT - 2 end
      end
    end
    paint.box("page", 0.85, tag.x, tag.y, tag.width, TAG_HEIGHT)
    paint.text(tag.text, tag.x + 6, tag.y + (TAG_HEIGHT - paint.LINE) / 2, tag.style)
  end
end

---@param map table
---@param panel table
---@param x number
---@param y number
---@param width number
---@param height number
return function(map, panel, x, y, width, height)
  local slot = panel.slot
  local scale = math.min((width - 2 * MARGIN) / map.width, (height - 2 * MARGIN) / map.height)
  local area = { width = map.width * scale, height = map.height * scale }
  area.x, area.y = x + (width - area.width) / 2, y + (height - area.height) / 2
  local function project(at) return area.x + (at.x - map.x) * scale, area.y + (at.y - map.y) * scale end
  function area.locate(across, down) return map.x + (across - area.x) / scale, map.y + (down - area.y) / scale end
  area.map_panel = panel
  area.click = map.on_click
    and function(client, across, down) client:act(slot, map.on_click, area.locate(across, down)) end
  paint.spot(area)

  graphics.setLineWidth(2)
  for _, line in ipairs(map.lines) do
    local from_x, from_y = project(line.from)
    paint.colour(line.style or "grey")
    graphics.line(from_x, from_y, project(line.to))
  end

  local size, tags = math.floor(math.max(14, math.min(28, scale))), {}
  local font = paint.font(size)
  for _, item in ipairs(map.items) do
    local across, down = project(item)
    if across >= area.x and across <= area.x + area.width and down >= area.y and down <= area.y + area.height then
      local spot = { x = across - size * 0.6, y = down - size * 0.6, width = size * 1.2, height = size * 1.2 }
      spot.click = item.on_click and function(client) client:act(slot, item.on_click) end
      if spot.click and paint.spot(spot) then paint.box("bold", 0.2, spot.x, spot.y, spot.width, spot.height) end
      paint.colour(item.style)
      graphics.print(paint.clean(item.glyph), across - paint.width(item.glyph) / 2, down - font:getHeight() / 2)
      tags[#tags + 1] = item.label
        and { text = item.label, style = item.style, x = across, y = spot.y - TAG_HEIGHT - 2 }
    end
  end
  draw_tags(tags, x, x + width)
  paint.font(14)
end
