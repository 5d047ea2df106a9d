--- Draws a map widget: lines in Braille dots, two by four to a cell, and items over them.
local canvas = require "moonwire.program.terminal.canvas"

local BRAILLE = 0x2800
local DOTS = { [0] = 0x01, 0x02, 0x04, 0x40, 0x08, 0x10, 0x20, 0x80 } -- down the left column, then the right

--- With only one, rounding would leave gaps in a line.
local SAMPLES_PER_DOT = 1.25

local map = {}

--- How many rows keep the map's proportions, given that a cell is about twice as high as it is wide.
---@param widget table
---@param width integer
---@return integer rows
function map.natural_rows(widget, width)
  return math.max(3, math.min(40, math.floor(width * widget.height / widget.width / 2 + 0.5)))
end

---@param widget table
---@param columns integer
---@param rows integer
---@return fun(x: number, y: number): integer?, integer? to_dot nil outside the map
local function projection(widget, columns, rows)
  return function(x, y)
    local across, down = (x - widget.x) / widget.width, (y - widget.y) / widget.height
    if not (across >= 0 and across <= 1 and down >= 0 and down <= 1) then return nil end
    return math.min(columns * 2 - 1, math.floor(across * columns * 2)),
      math.min(rows * 4 - 1, math.floor(down * rows * 4))
  end
end

---@param cells table<integer, table<integer, table>> by row and column
local function plot_line(cells, line, to_dot, samples_per_unit)
  local dx, dy = line.to.x - line.from.x, line.to.y - line.from.y
  local steps = math.ceil(math.min(4000, math.max(1, math.abs(dx) * samples_per_unit, math.abs(dy) * samples_per_unit)))
  for step = 0, steps do
    local x, y = to_dot(line.from.x + dx * step / steps, line.from.y + dy * step / steps)
    if x then
      local row = cells[y // 4]
      local dots = row[x // 2] and row[x // 2].dots or 0
      row[x // 2] = { dots = dots | DOTS[x % 2 * 4 + y % 4], style = line.style or "grey" }
    end
  end
end

--- Puts a label to the right of its item, or else left, above or below: the first place where it covers no other text.
local function place_label(cells, label, column, row, columns)
  local width = canvas.width(label.text)
  local centred = math.max(0, math.min(columns - width, column - width // 2))
  local places = { { column + 2, row }, { column - 1 - width, row }, { centred, row - 1 }, { centred, row + 1 } }
  for _, at in ipairs(places) do
    local free = cells[at[2]] ~= nil and at[1] >= 0 and at[1] + width <= columns
    for cell = at[1], at[1] + width - 1 do
      free = free and not (cells[at[2]][cell] and not cells[at[2]][cell].dots)
    end
    if free then
      for cell = at[1], at[1] + width - 1 do
        cells[at[2]][cell] = cell == at[1] and label or { on_click = label.on_click }
      end
      return
    end
  end
end

local function plot_items(cells, items, to_dot, columns)
  local labels = {}
  for _, item in ipairs(items) do
    local x, y = to_dot(item.x, item.y)
    if x then
      cells[y // 4][x // 2] = { text = item.glyph, style = item.style, on_click = item.on_click }
      local label = item.label and { text = item.label, style = item.style, on_click = item.on_click }
      labels[#labels + 1] = label and { label, x // 2, y // 4 }
    end
  end
  for index = #labels, 1, -1 do
    place_label(cells, labels[index][1], labels[index][2], labels[index][3], columns)
  end
end

---@param widget table
---@param columns integer
---@param rows integer
---@return mw.Line[]
function map.lines(widget, columns, rows)
  local cells, lines, to_dot = {}, {}, projection(widget, columns, rows)
  for row = 0, rows - 1 do
    cells[row] = {}
  end
  for _, line in ipairs(widget.lines) do
    plot_line(cells, line, to_dot, SAMPLES_PER_DOT * math.max(columns * 2 / widget.width, rows * 4 / widget.height))
  end
  plot_items(cells, widget.items, to_dot, columns)

  for row = 0, rows - 1 do
    local function locate(column)
      if column < 0 or column >= columns then return nil end
      return widget.x + (column + 0.5) / columns * widget.width, widget.y + (row + 0.5) / rows * widget.height
    end
    lines[row + 1] = {
      locate = locate,
      draw = function(x, y)
        for column = 0, columns - 1 do
          local cell = cells[row][column]
          local shown = cell and (cell.text or cell.dots and utf8.char(BRAILLE + cell.dots))
          if shown then canvas.put(x + column, y, shown, columns - column, cell.style) end
        end
      end,
      click = function(column)
        local cell = cells[row][column]
        if cell and cell.on_click then return cell.on_click end
        local x, y = locate(column)
        return x and widget.on_click, x, y
      end,
    }
  end
  return lines
end

return map
