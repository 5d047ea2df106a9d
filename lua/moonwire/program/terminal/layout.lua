--- Computes where the boxes go on the screen. It draws nothing.
local layout = { MIN_WIDTH = 30, MIN_HEIGHT = 12 }

local TWO_COLUMNS_FROM, MIN_SIDE, MAX_SIDE, MIN_CHAT = 72, 30, 44, 6

--- A box that cannot have this many lines, its frame included, is folded to one.
local MIN_OPEN = 5

---@class mw.LayoutBox
---@field lines_at fun(width: integer): integer how many lines it has at that width
---@field has_map boolean?
---@field is_enlarged boolean?
---@field focus_order integer? higher for a box that had the focus more recently

---@alias mw.Slot {index: integer, box: mw.LayoutBox, wanted: integer, height: integer}

--- Deals the boxes to the main column and the side one. Maps go in the main one, or else the first box does. The last
--- box goes at the side, and each other in the column that is shorter.
---@param boxes mw.LayoutBox[]
---@param widths integer[]
---@param room integer
---@return mw.Slot[][] columns
local function deal(boxes, widths, room)
  local columns, loads, has_maps = { {}, {} }, { 0, 0 }, false
  local function wanted(index, column) return math.max(1, boxes[index].lines_at(widths[column])) + 2 end
  for index, box in ipairs(boxes) do
    if box.has_map then
      loads[1], has_maps = loads[1] + math.min(wanted(index, 1), room), true
    end
  end
  loads[2] = widths[2] > 0 and math.min(wanted(#boxes, 2), MIN_OPEN) or math.maxinteger
  for index, box in ipairs(boxes) do
    local is_main = widths[2] == 0 or box.has_map or (index == 1 and not has_maps)
    local column = not is_main and (index == #boxes or loads[2] <= loads[1]) and 2 or 1
    local slot = { index = index, box = box, wanted = wanted(index, column), height = 0 }
    table.insert(columns[column], slot)
    if not box.has_map then loads[column] = loads[column] + math.min(slot.wanted, room) end
  end
  return columns
end

--- Gives each box of a column its least height: open, folded to one line, or none. The boxes that had the focus last
--- come first, so one that the player has opened stays open.
---@param slots mw.Slot[]
---@param room integer
---@return integer left the lines that are still free
local function open_some(slots, room)
  local order = table.move(slots, 1, #slots, 1, {})
  table.sort(order, function(a, b)
    local a_order, b_order = a.box.focus_order or 0, b.box.focus_order or 0
    if a_order ~= b_order then return a_order > b_order end
    if a.box.has_map ~= b.box.has_map then return a.box.has_map == true end
    return a.index < b.index
  end)
  for place, slot in ipairs(order) do
    slot.height = math.min(place == 1 and math.min(slot.wanted, MIN_OPEN) or 1, room)
    room = room - slot.height
  end
  for _, slot in ipairs(order) do
    local more = math.min(slot.wanted, MIN_OPEN) - 1
    if slot.height == 1 and more <= room then
      slot.height, room = 1 + more, room - more
    end
  end
  return room
end

--- Hands out the free lines one at a time: first to the enlarged box, and then to the shortest that wants more.
--- A map counts as half its height.
---@param slots mw.Slot[]
---@param room integer
---@return integer used
local function fit(slots, room)
  local function claim(slot) return slot.box.is_enlarged and 0 or slot.height / (slot.box.has_map and 2 or 1) end
  for left = open_some(slots, room), 1, -1 do
    local best
    for _, slot in ipairs(slots) do
      if slot.height > 1 and slot.height < slot.wanted and (not best or claim(slot) < claim(best)) then best = slot end
    end
    if not best then return room - left end
    best.height = best.height + 1
  end
  return room
end

--- Places the boxes in one or two columns, with the chat under them. The top and bottom lines stay free for the title
--- and the hints.
---@param width integer
---@param height integer
---@param boxes mw.LayoutBox[]
---@return (mw.Rect|false)[] rects false where there is no room even for a title
---@return mw.Rect chat
function layout.arrange(width, height, boxes)
  local side = width >= TWO_COLUMNS_FROM and math.max(MIN_SIDE, math.min(MAX_SIDE, width * 9 // 25)) or 0
  local widths, room = { width - side, side }, math.max(MIN_OPEN, height - 2 - math.max(MIN_CHAT, height // 4))
  local columns, rects = deal(boxes, widths, room), {}
  local used = math.max(fit(columns[1], room), fit(columns[2], room))
  for number, slots in ipairs(columns) do
    local y, spare, last_open = 1, used, nil
    for _, slot in ipairs(slots) do
      spare, last_open = spare - slot.height, slot.height > 1 and slot or last_open
    end
    if last_open then last_open.height = last_open.height + spare end
    for _, slot in ipairs(slots) do
      rects[slot.index] = slot.height > 0
        and { x = number == 1 and 0 or widths[1], y = y, width = widths[number], height = slot.height }
      y = y + slot.height
    end
  end
  return rects, { x = 0, y = used + 1, width = width, height = height - used - 2 }
end

return layout
