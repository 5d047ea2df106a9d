--- The mods' panels, as a column of cards that scrolls.
local draw_map = require "map"
local paint = require "paint"
local typing = require "typing"

local LINE, PADDING, GAP, LEAST_MAP_HEIGHT = paint.LINE, 12, 8, 160

local panels = {}

---@alias Part {height: number, draw: fun(x: number, y: number, height: number), stretches: boolean?}

---@type table<string, fun(widget: table, panel: table, width: number, add: fun(part: Part))>
local builders = {}

function builders.text(widget, _, width, add)
  for _, line in ipairs(paint.wrap(widget.text, width)) do
    add { height = LINE, draw = function(x, y) paint.text(line, x, y, widget.style) end }
  end
end

function builders.gauge(widget, _, width, add)
  local share = math.max(0, math.min(1, (widget.value - widget.min) / (widget.max - widget.min)))
  local function draw(x, y)
    paint.text(widget.label, x, y, nil, width / 4)
    paint.box("rule", 1, x + width / 4, y + LINE / 2 - 3, width / 2, 6)
    paint.box(widget.style or "blue", 1, x + width / 4, y + LINE / 2 - 3, width / 2 * share, 6)
    paint.text(widget.text, x + width - math.min(paint.width(widget.text), width / 4), y, nil, width / 4)
  end
  add { height = LINE, draw = draw }
end

function builders.map(widget, panel, width, add)
  local function draw(x, y, height) draw_map(widget, panel, x, y, width, height) end
  add { height = LEAST_MAP_HEIGHT, stretches = true, draw = draw }
end

function builders.button(widget, panel, width, add)
  local function draw(x, y)
    local spot =
      { x = x, y = y + 3, width = math.min(width, paint.width(widget.text) + 2 * PADDING), height = LINE + 2 }
    spot.click = widget.on_click and function(client) client:act(panel.slot, widget.on_click) end
    local is_hovered = spot.click and paint.spot(spot)
    paint.box(
      spot.click and (widget.style or "blue") or "grey",
      is_hovered and 0.4 or 0.2,
      x,
      spot.y,
      spot.width,
      spot.height
    )
    paint.text(widget.text, x + PADDING, y + 4, spot.click and "bold" or "grey", width - 2 * PADDING)
  end
  add { height = LINE + GAP, draw = draw }
end

function builders.input(widget, _, width, add)
  local function draw(x, y)
    local label = widget.label == "" and 0 or paint.text(widget.label, x, y + 4, nil, width / 2) + GAP
    local spot = { x = x + label, y = y + 3, width = width - label, height = LINE + 2, field = widget.id }
    local is_focused, draft = typing.target and typing.target.id == widget.id, typing.drafts[widget.id]
    function spot.click(client) typing.start(client, widget) end
    paint.spot(spot)
    paint.box(is_focused and "blue" or "rule", 1, spot.x, spot.y, spot.width, spot.height)
    paint.box("page", 1, spot.x + 1, spot.y + 1, spot.width - 2, spot.height - 2)
    if is_focused then return draft:draw(spot.x + 6, y + 4, spot.width - 12) end
    paint.text(draft and draft:text() or widget.value, spot.x + 6, y + 4, nil, spot.width - 12)
  end
  add { height = LINE + GAP, draw = draw }
end

function builders.list(widget, panel, width, add)
  local detail_at = 0
  for _, row in ipairs(widget.rows) do
    if row.detail then detail_at = math.max(detail_at, paint.width(row.text) + PADDING) end
  end
  for index, row in ipairs(widget.rows) do
    local function draw(x, y)
      local spot = { x = x - 6, y = y, width = width + 12, height = LINE, row = index, panel = panel.title }
      spot.click = row.on_click and function(client) client:act(panel.slot, row.on_click) end
      spot.drop = widget.on_reorder
        and function(client, from) client:act(panel.slot, widget.on_reorder, from, index) end
      if (spot.click or spot.drop) and paint.spot(spot) then paint.box("rule", 1, spot.x, y, spot.width, LINE) end
      local room, right = width, { { text = row.note or "", style = row.style }, unpack(row.spans or {}) }
      for place = #right, 1, -1 do
        local used = math.min(
          paint.width(right[place].text),
          place == 1 and math.max(room / 2, room - paint.width(row.text)) or room
        )
        room = room - used
        paint.text(right[place].text, x + room, y, right[place].style, used)
      end
      paint.text(row.text, x, y, row.style, room)
      if row.detail then paint.text(row.detail, x + detail_at, y, "grey", room - detail_at - GAP) end
    end
    add { height = LINE, draw = draw }
  end
end

---@param panel table
---@return boolean
function panels.has_map(panel)
  for _, widget in ipairs(panel.widgets) do
    if widget.kind == "map" then return true end
  end
  return false
end

--- Maps take whatever height the rest leaves.
---@param list table[] panels
---@param column {x: number, y: number, width: number, height: number, scroll: number}
function panels.draw(list, column)
  local cards, total, maps, width = {}, -GAP, 0, column.width - 2 * PADDING
  for index, panel in ipairs(list) do
    cards[index], total = {}, total + GAP + LINE + PADDING
    for _, widget in ipairs(panel.widgets) do
      (builders[widget.kind] or function() end)(widget, panel, width, function(part)
        table.insert(cards[index], part)
        total, maps = total + part.height, maps + (part.stretches and 1 or 0)
      end)
    end
  end
  local extra = math.max(0, column.height - total) / math.max(1, maps)
  column.scroll = math.max(0, math.min(column.scroll, total - column.height))
  love.graphics.setScissor(column.x, column.y, column.width, column.height)
  paint.spot { x = column.x, y = column.y, width = column.width, height = column.height, scrolls = column }

  local top = column.y - column.scroll
  for index, parts in ipairs(cards) do
    local height = LINE + PADDING
    for _, part in ipairs(parts) do
      part.top, part.height = height - PADDING / 2, part.height + (part.stretches and extra or 0)
      height = height + part.height
    end
    paint.box("card", 1, column.x, top, column.width, height)
    paint.text(list[index].title, column.x + PADDING, top + PADDING / 3, "blue", width)
    for _, part in ipairs(parts) do
      local y = top + part.top
      if y < column.y + column.height and y + part.height > column.y then
        part.draw(column.x + PADDING, y, part.height)
      end
    end
    top = top + height + GAP
  end
  if total > column.height then
    local share = column.height / total
    paint.box("grey", 1, column.x + column.width - 4, column.y + column.scroll * share, 4, column.height * share)
  end
  love.graphics.setScissor()
end

return panels
