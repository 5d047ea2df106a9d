--- Handles the mouse. Positions refer to the screen as view.lua last drew it.
local focus = require "moonwire.program.terminal.focus"

local mouse = {}

---@param rect mw.Rect|false|nil
---@param x integer
---@param y integer
local function contains(rect, x, y)
  return rect and x >= rect.x and x < rect.x + rect.width and y >= rect.y and y < rect.y + rect.height
end

--- The line in a cell. A box's frame is its line 0.
---@param view mw.View
---@param x integer
---@param y integer
---@return mw.Place?
local function place_at(view, x, y)
  for _, box in ipairs(view.boxes) do
    local rect = box.rect
    if rect and contains(rect, x, y) then
      local is_inside = x > rect.x and x < rect.x + rect.width - 1 and y > rect.y and y < rect.y + rect.height - 1
      return { box = box.id, line = is_inside and y - rect.y + (view.scroll[box.id] or 0) or 0 }
    end
  end
end

---@param view mw.View
---@param place mw.Place?
---@param x integer
local function press(view, place, x)
  local line, box = focus.line_at(view, place)
  if box and line and line.click then
    local number, map_x, map_y = line.click(x - box.rect.x - 2)
    if number then view.session.node:call("action", box.slot, number, map_x, map_y) end
  end
  local is_frame = place and box and place.line == 0 and focus.is_cut(box)
  local keeps_size = view.selected and box and view.selected.box == box.id and view.selected.is_enlarged
  if box and line and line.click and keeps_size then
    return focus.set(view, { box = box.id, line = 0 }, true) -- the map must not shrink under the pointer
  end
  focus.set(view, (is_frame or line and line.id) and place or nil, is_frame or keeps_size)
  if line and line.field then view.chat_line = nil end
  view.drag = line and line.id and not line.field and { from = place } or nil
end

--- A press and release on one row is a click. Once the pointer has left the row it is a drag, and never a click.
--- If mods use the arrows, the row does not keep the focus, which would take the arrows from them.
---@param view mw.View
---@param place mw.Place?
---@param is_released boolean
local function drag_to(view, place, is_released)
  local drag = view.drag
  if not drag then return end
  drag.to, drag.moved = place, drag.moved or not place or place.box ~= drag.from.box or place.line ~= drag.from.line
  if not is_released then return end
  view.drag = nil
  if drag.moved then
    focus.reorder(view, drag.from, place)
  else
    focus.click(view, place)
  end
  if view.taken.up or view.taken.down then focus.set(view, nil) end
end

--- Tells the node where the pointer is. It runs in each frame too, since a map can move under a still pointer.
---@param view mw.View
function mouse.report(view)
  local at, node = view.pointer, view.session.node
  local line, box = focus.line_at(view, at and place_at(view, at.x, at.y))
  if at and box and line and line.locate then
    local x, y = line.locate(at.x - box.rect.x - 2)
    if x then return node:call("pointer", box.slot, box.title, x, y, at.is_pressed) end
  end
  node:call "pointer"
end

---@param view mw.View
---@param event mw.TerminalEvent
function mouse.take(view, event)
  local name, x, y = event.name, event.x or 0, event.y or 0
  local place, way = place_at(view, x, y), name == "up" and -1 or name == "down" and 1
  local is_pressed = name == "press" or name == "drag" or (way and view.pointer and view.pointer.is_pressed)
  view.pointer = { x = x, y = y, is_pressed = is_pressed or false }
  mouse.report(view)
  if way then
    local _, box = focus.line_at(view, place)
    if box then focus.scroll(view, box, way) end
    if contains(view.chat_rect, x, y) then view.scroll.chat = math.max(0, (view.scroll.chat or 0) - way) end
  elseif name == "press" then
    press(view, place, x)
  elseif name ~= "move" then
    drag_to(view, place, name == "release")
  end
end

return mouse
