--- Handles keys and the mouse. Positions refer to the screen as view.lua last drew it.
local control_keys = require "moonwire.program.terminal.control_keys"
local widgets = require "moonwire.program.terminal.widgets"

local MAX_INPUT = 1000

local MOUSE = { ["0M"] = "press", ["32M"] = "drag", ["0m"] = "release", ["64M"] = "up", ["65M"] = "down" }

local input = {}

---@param view mw.View
---@param place mw.Place?
---@return mw.Line? line
---@return mw.Box? box
local function line_at(view, place)
  for _, box in ipairs(view.boxes) do
    if place and box.id == place.box then return box.lines[place.line], box end
  end
end

---@param view mw.View
---@param session mw.PlaySession
---@param place mw.Place?
local function click(view, session, place)
  local line, box = line_at(view, place)
  local action = line and line.list and line.list.rows[line.index].on_click
  if action and box then session.node:call("action", box.slot, action) end
end

---@param view mw.View
---@param session mw.PlaySession
---@param from mw.Place?
---@param to mw.Place?
local function reorder(view, session, from, to)
  local source, box = line_at(view, from)
  local target = line_at(view, to)
  if not box or not source or not target or source == target then return end
  if not source.list or source.list ~= target.list or not source.list.on_reorder then return end
  session.node:call("action", box.slot, source.list.on_reorder, source.index, target.index)
  view.selected, view.follow = to, true
end

--- Moves the selection to the next row that does something, or to the first one of the next box.
---@param view mw.View
---@param step integer
---@param by_box boolean?
local function select_next(view, step, by_box)
  local places, current = {}, step > 0 and 0 or 1
  for _, box in ipairs(view.boxes) do
    local first = true
    for number, line in ipairs(box.rect and box.lines or {}) do
      if widgets.is_active(line) then
        if first or not by_box then places[#places + 1] = { box = box.id, line = number } end
        first = false
        if view.selected and view.selected.box == box.id and number <= view.selected.line then current = #places end
      end
    end
  end
  view.selected, view.follow = places[1] and places[(current + step - 1) % #places + 1], true
end

---@param view mw.View
---@param id string
---@param lines integer towards the end
local function scroll(view, id, lines)
  view.scroll[id] = math.max(0, (view.scroll[id] or 0) + (id == "chat" and -lines or lines))
end

---@param view mw.View
---@param session mw.PlaySession
---@param step integer
local function move_selected(view, session, step)
  local from = view.selected
  reorder(view, session, from, from and { box = from.box, line = from.line + step })
end

---@type table<string, fun(view: mw.View, session: mw.PlaySession)>
local browsing = {
  KEY_UP = function(view) select_next(view, -1) end,
  KEY_DOWN = function(view) select_next(view, 1) end,
  TAB = function(view) select_next(view, 1, true) end,
  KEY_BTAB = function(view) select_next(view, -1, true) end,
  KEY_SR = function(view, session) move_selected(view, session, -1) end,
  KEY_SF = function(view, session) move_selected(view, session, 1) end,
  KEY_ENTER = function(view, session)
    if view.selected then return click(view, session, view.selected) end
    select_next(view, 1)
  end,
  KEY_PPAGE = function(view) scroll(view, "chat", -3) end,
  KEY_NPAGE = function(view) scroll(view, "chat", 3) end,
  ESC = function(view) view.selected = nil end,
}

---@type table<string, fun(view: mw.View, session: mw.PlaySession)>
local typing = {
  KEY_LEFT = function(view) view.cursor = math.max(0, view.cursor - 1) end,
  KEY_RIGHT = function(view) view.cursor = math.min(#view.input, view.cursor + 1) end,
  KEY_HOME = function(view) view.cursor = 0 end,
  KEY_END = function(view) view.cursor = #view.input end,
  KEY_DC = function(view) table.remove(view.input, view.cursor + 1) end,
  ESC = function(view) view.input = nil end,
}
typing.CLEAR = typing.ESC

function typing.KEY_BACKSPACE(view)
  if view.cursor > 0 then table.remove(view.input, view.cursor) end
  view.cursor = math.max(0, view.cursor - 1)
  if #view.input == 0 then view.input = nil end
end

function typing.KEY_ENTER(view, session)
  local line = utf8.char(table.unpack(view.input))
  view.input, view.scroll.chat = nil, 0
  session:type_line(line)
end

--- These work while typing too, so that the microphone can always be closed.
---@type table<string, fun(view: mw.View, session: mw.PlaySession)>
local anywhere = {
  ["KEY_F(2)"] = function(_, session) session.voice:toggle_microphone() end,
  ["KEY_F(3)"] = function(_, session) session.voice:toggle_activation() end,
}

---@param view mw.View
---@param session mw.PlaySession
---@param name string as curses names it
function input.key(view, session, name)
  local handler = anywhere[name] or view.input and typing[name] or browsing[name]
  if handler then handler(view, session) end
end

--- Any letter starts a chat line, unless mods have bound keys: then only Space and "/" do.
---@param view mw.View
---@param session mw.PlaySession
---@param point integer
function input.char(view, session, point)
  if point < 32 or point == 127 then return input.key(view, session, control_keys[point] or "") end
  local char = utf8.char(point)
  if not view.input then
    for _, key in ipairs(view.keys) do
      if key.key == char and char ~= "/" then return session.node:call("action", key.slot, key.action) end
    end
    if view.keys[1] and char ~= " " and char ~= "/" then return end
    view.input, view.cursor = {}, 0
    if char == " " then return end
  end
  if #view.input == MAX_INPUT then return end
  view.cursor = view.cursor + 1
  table.insert(view.input, view.cursor, point)
end

---@param rect mw.Rect|false|nil
---@param x integer
---@param y integer
local function contains(rect, x, y)
  return rect and x > rect.x and x < rect.x + rect.width - 1 and y > rect.y and y < rect.y + rect.height - 1
end

--- A press and release on one row is a click. Once the pointer has left the row it is a drag, and never a click.
---@param view mw.View
---@param session mw.PlaySession
---@param report string "button;x;y", counted from 1, then "M" or "m"
function input.mouse(view, session, report)
  local button, column, row, state = report:match "^(%d+);(%d+);(%d+)([Mm])$"
  if not button then return end
  local action, x, y = MOUSE[button .. state], tonumber(column) - 1, tonumber(row) - 1
  local place = contains(view.chat_rect, x, y) and { box = "chat", line = 0 } or nil
  for _, under in ipairs(view.boxes) do
    if contains(under.rect, x, y) then
      place = { box = under.id, line = y - under.rect.y + (view.scroll[under.id] or 0) }
    end
  end
  local drag, line, box = view.drag, line_at(view, place)
  if place and (action == "up" or action == "down") then
    scroll(view, place.box, action == "up" and -1 or 1)
  elseif action == "press" and box and line and line.click then
    local number, map_x, map_y = line.click(x - box.rect.x - 2)
    if number then session.node:call("action", box.slot, number, map_x, map_y) end
  elseif action == "press" then
    view.selected = line and widgets.is_active(line) and place or nil
    view.drag = view.selected and { from = view.selected }
  elseif drag and (action == "drag" or action == "release") then
    drag.to, drag.moved = place, drag.moved or not place or place.box ~= drag.from.box or place.line ~= drag.from.line
    if action == "drag" then return end
    view.drag = nil
    if drag.moved then
      reorder(view, session, drag.from, place)
    else
      click(view, session, place)
    end
  end
end

return input
