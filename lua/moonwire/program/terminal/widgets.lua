--- Turns the widgets that mods describe into lines of a box.
local canvas = require "moonwire.program.terminal.canvas"
local map = require "moonwire.program.terminal.map"

--- The `draw` of a focused field returns its cursor's column.
---@class mw.Line
---@field draw fun(x: integer, y: integer, width: integer, attributes: string?, draft: mw.Editor?): integer?
---@field id string? it has one if the keyboard can stop on it. It is the same in the next frame
---@field on_click integer?
---@field field table? the widget, if the line is a field
---@field list table? the widget, if the line is a row of one
---@field index integer? in that list
---@field click (fun(column: integer): integer?, number?, number?)? on a map: the action there, and its arguments
---@field locate (fun(column: integer): number?, number?)? on a map: the coordinates there

local widgets = {}

---@type table<string, fun(widget: table, width: integer, lines: mw.Line[])>
local builders = {}

function builders.text(widget, width, lines)
  for _, line in ipairs(canvas.wrap(tostring(widget.text), width)) do
    lines[#lines + 1] = { draw = function(x, y, room) canvas.put(x, y, line, room, widget.style) end }
  end
end

--- Makes the function that draws a list's row: its text, its detail in a column if there is room, and its note on the
--- right.
---@param row table
---@param detail_at integer
local function row_drawer(row, detail_at)
  return function(x, y, width, attributes)
    if attributes then canvas.put(x - 1, y, (" "):rep(width + 2), width + 2, row.style, attributes) end
    for index = #(row.spans or {}), 1, -1 do
      local span = row.spans[index]
      local cells = math.min(canvas.width(span.text), width)
      width = width - canvas.put(x + width - cells, y, span.text, cells, span.style)
    end
    local note = row.note and math.min(canvas.width(row.note), math.max(width // 2, width - canvas.width(row.text) - 1))
      or 0
    local room = width - note - (note > 0 and 1 or 0)
    canvas.put(x, y, row.text, room, row.style, attributes)
    if row.detail and room - detail_at > 3 then
      canvas.put(x + detail_at, y, row.detail, room - detail_at, attributes and row.style or "grey", attributes)
    end
    canvas.put(x + width - note, y, row.note or "", note, row.style, attributes)
  end
end

function builders.list(widget, _, lines)
  local detail_at = 0
  for _, row in ipairs(widget.rows) do
    if row.detail then detail_at = math.max(detail_at, canvas.width(row.text) + 2) end
  end
  for index, row in ipairs(widget.rows) do
    local id = (row.on_click or widget.on_reorder) and "row " .. index
    lines[#lines + 1] =
      { draw = row_drawer(row, detail_at), id = id, on_click = row.on_click, list = widget, index = index }
  end
end

function builders.button(widget, _, lines)
  local style = not widget.on_click and "grey" or widget.style or "blue"
  lines[#lines + 1] = {
    id = widget.on_click and "button " .. widget.text:gsub("%d", ""),
    on_click = widget.on_click,
    draw = function(x, y, width, attributes)
      canvas.put(x, y, "[ ", 2, style, attributes)
      local cells = canvas.put(x + 2, y, widget.text, width - 4, style, attributes)
      canvas.put(x + 2 + cells, y, " ]", 2, style, attributes)
    end,
  }
end

local MIN_FIELD = 10

--- A label that would leave the field too little room goes on the lines above it.
function builders.input(widget, width, lines)
  local label = widget.label
  if canvas.width(label) + 3 + MIN_FIELD > width then
    builders.text({ text = label }, width, lines)
    label = ""
  end
  lines[#lines + 1] = {
    id = "field " .. widget.id,
    field = widget,
    draw = function(x, y, room, attributes, draft)
      local used = label == "" and 0 or canvas.put(x, y, label, room) + 1
      canvas.put(x + used, y, "›", 1, "blue", attributes or "b")
      x, room = x + used + 2, room - used - 2
      canvas.put(x, y, (" "):rep(room), room, "grey", "u")
      if attributes and draft then return draft:draw(x, y, room, "u") end
      canvas.put(x, y, draft and draft.text or widget.value, room, nil, "u")
    end,
  }
end

local GAUGE_LABEL, GAUGE_TEXT = 7, 9

function builders.gauge(widget, _, lines)
  lines[#lines + 1] = {
    draw = function(x, y, width)
      local label = math.max(GAUGE_LABEL, canvas.put(x, y, widget.label, width // 3) + 1)
      local note = math.min(canvas.width(widget.text), width // 2)
      local bar = math.max(0, width - label - math.max(GAUGE_TEXT, note + 1))
      local filled =
        math.floor(math.max(0, math.min(1, (widget.value - widget.min) / (widget.max - widget.min))) * bar + 0.5)
      canvas.put(x + label, y, ("─"):rep(bar), bar, "border")
      canvas.put(x + label, y, ("━"):rep(filled), filled, widget.style or "blue")
      canvas.put(x + width - note, y, widget.text, note)
    end,
  }
end

--- Turns widgets into lines. A map shrinks by up to `excess` lines, so that its box need not scroll.
---@param described table[]
---@param width integer
---@param excess integer?
---@return mw.Line[]
function widgets.lines(described, width, excess)
  local lines = {}
  for _, widget in ipairs(described) do
    if widget.kind == "map" then
      local drawn = map.lines(widget, width, math.max(3, map.natural_rows(widget, width) - (excess or 0)))
      table.move(drawn, 1, #drawn, #lines + 1, lines)
    else
      builders[widget.kind](widget, width, lines)
    end
  end
  local counts = {}
  for _, line in ipairs(lines) do
    if line.id then
      counts[line.id] = (counts[line.id] or 0) + 1
      line.id = line.id .. "/" .. counts[line.id]
    end
  end
  return lines
end

return widgets
