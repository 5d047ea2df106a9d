--- Which row, button, field or panel the keyboard is on, and what the player has half typed in each field.
local Editor = require "moonwire.program.terminal.editor"

---@class mw.Place a line of a box
---@field box string its id
---@field line integer 0 for the box as a whole

---@class mw.Selection: mw.Place
---@field id string? the line's, by which it is found again when lines come or go above it
---@field field table? the widget, if the line is a field; the player is then typing
---@field is_submitted boolean? that field's text has just been submitted
---@field is_enlarged boolean? the box gets more room. Not after a click on a row, which would move under the pointer

local focus = {}

---@param view mw.View
---@param place mw.Place?
---@return mw.Line? line
---@return mw.Box? box
function focus.line_at(view, place)
  for _, box in ipairs(view.boxes) do
    if place and place.box == box.id then return box.lines[place.line], box end
  end
end

--- The editor that takes what the player types, if they are typing.
---@param view mw.View
---@return mw.Editor?
function focus.editor(view)
  local field = view.selected and view.selected.field
  return view.chat_line or field and view.drafts[field.id]
end

--- A field that has not been edited follows its value.
---@param view mw.View
---@param field table
local function update_draft(view, field)
  local draft = view.drafts[field.id]
  if not draft or (not draft.is_edited and draft.text ~= field.value) then
    view.drafts[field.id] = Editor.new(field.value, field.max_bytes)
  end
  view.drafts[field.id]:limit(field.max_bytes)
end

--- Moves the focus to a place, or takes it away.
---@param view mw.View
---@param place mw.Place?
---@param is_enlarged boolean?
function focus.set(view, place, is_enlarged)
  local left, line = view.selected and view.selected.field, focus.line_at(view, place)
  if left and not view.drafts[left.id].is_edited then view.drafts[left.id] = nil end
  local id, field = line and line.id, line and line.field
  view.selected = place and { box = place.box, line = place.line, id = id, field = field, is_enlarged = is_enlarged }
  if field then update_draft(view, field) end
end

--- The line that does something and is nearest to this one, within a range; or 0.
---@param box mw.Box
---@param number integer
---@param first integer
---@param last integer
---@return integer
local function nearest_active(box, number, first, last)
  local nearest = 0
  for other = first, math.min(last, #box.lines) do
    local is_nearer = nearest == 0 or math.abs(other - number) < math.abs(nearest - number)
    if box.lines[other].id and not box.lines[other].field and is_nearer then nearest = other end
  end
  return nearest
end

--- Finds the focused line among those of a new frame. A field that has gone keeps the focus, unless the player has
--- finished with it: the rest of their text would otherwise go to the mods as keys.
---@param view mw.View
function focus.refresh(view)
  local selected = view.selected
  if not selected then return end
  local _, box = focus.line_at(view, selected)
  for number, line in ipairs(box and selected.id and box.lines or {}) do
    if line.id == selected.id then
      selected.line, selected.field = number, line.field
      return line.field and update_draft(view, line.field)
    end
  end
  if selected.field and (view.drafts[selected.field.id].is_edited or not selected.is_submitted) then
    selected.line = 0
  elseif not box or selected.id then
    local line = box and nearest_active(box, selected.line, 1, #box.lines)
    focus.set(view, line and { box = selected.box, line = line }, selected.is_enlarged)
  end
end

--- Scrolls a box. A focused row that would leave the sight passes the focus on, and a focused field stays in sight.
---@param view mw.View
---@param box mw.Box
---@param lines integer towards the end
function focus.scroll(view, box, lines)
  local room, selected = box.rect and box.rect.height - 2 or 0, view.selected
  local top = math.max(0, math.min((view.scroll[box.id] or 0) + lines, #box.lines - room))
  view.scroll[box.id] = top
  if selected and selected.box == box.id and not selected.field then
    local line = nearest_active(box, selected.line, top + 1, top + room)
    focus.set(view, { box = box.id, line = line }, selected.is_enlarged)
  end
end

--- Whether some of a box cannot be seen.
---@param box mw.Box
---@return boolean
function focus.is_cut(box) return not box.rect or box.rect.height - 2 < #box.lines end

--- The places that the keyboard can go to, in order. The arrows stop at each line that does something. Tab stops at
--- each field, at the first such line of a box or after a field, and at a box without any that is cut short.
---@param view mw.View
---@param is_tab boolean?
---@return mw.Place[] places
---@return integer before how many of them come before the focus
local function stops(view, is_tab)
  local places, selected, before = {}, view.selected, nil
  for _, box in ipairs(view.boxes) do
    local is_here, count, previous = selected and selected.box == box.id, #places, nil
    if is_here then before = count end
    for number, line in ipairs(box.lines) do
      if line.id and (not is_tab or not previous or previous.field or line.field) then
        places[#places + 1] = { box = box.id, line = number }
        if is_here and number < assert(selected).line then before = #places end
      end
      previous = line.id and line or previous
    end
    if is_tab and #places == count and (is_here or focus.is_cut(box)) then
      places[#places + 1] = { box = box.id, line = 0 }
    end
  end
  return places, before or 0
end

--- Moves the focus forwards (1) or backwards (-1). In a box where nothing can be chosen, the arrows scroll.
---@param view mw.View
---@param way integer
---@param is_tab boolean?
function focus.move(view, way, is_tab)
  local selected = view.selected
  local _, box = focus.line_at(view, selected)
  if box and selected and not selected.id and not is_tab and focus.is_cut(box) then
    return focus.scroll(view, box, way)
  end
  local places, before = stops(view, is_tab)
  local following = places[before + 1]
  local is_on_stop = following and selected and following.box == selected.box and following.line == selected.line
  local index = way < 0 and before or before + (is_on_stop and 2 or 1)
  focus.set(view, places[1] and places[(index - 1) % #places + 1], true)
end

--- Runs the `on_click` of a row or a button.
---@param view mw.View
---@param place mw.Place?
function focus.click(view, place)
  local line, box = focus.line_at(view, place)
  if box and line and line.on_click then view.session.node:call("action", box.slot, line.on_click) end
end

--- Moves a row to another's place in the same list, and the focus with it.
---@param view mw.View
---@param from mw.Place?
---@param to mw.Place?
function focus.reorder(view, from, to)
  local source, box = focus.line_at(view, from)
  local target = focus.line_at(view, to)
  if not box or not source or not target or source == target then return end
  if not source.list or source.list ~= target.list or not source.list.on_reorder then return end
  view.session.node:call("action", box.slot, source.list.on_reorder, source.index, target.index)
  focus.set(view, to, view.selected and view.selected.is_enlarged)
end

--- Submits the focused field. Its text is kept if the field has gone, or its mod was reloaded since the last frame.
---@param view mw.View
---@param selected mw.Selection
function focus.submit(view, selected)
  local line, box = focus.line_at(view, selected)
  local field = line and line.field
  if not box or not field then return focus.set(view, nil) end
  if not view.session.node:call("action", box.slot, field.on_submit, view.drafts[field.id].text) then return end
  view.drafts[field.id], selected.is_submitted = Editor.new(field.value, field.max_bytes), true
  if next(view.taken) then focus.set(view, nil) end
end

return focus
