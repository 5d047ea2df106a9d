--- Computes where the boxes go on the screen. It draws nothing.
local layout = { MIN_WIDTH = 30, MIN_HEIGHT = 12 }

local TWO_COLUMNS_FROM, MIN_BOX, MIN_CHAT = 72, 3, 7

--- The widths of the main column and the side one, which is 0 on a narrow screen.
---@param width integer
---@return integer main
---@return integer side
function layout.columns(width)
  local side = width >= TWO_COLUMNS_FROM and math.min(44, width * 9 // 25) or 0
  return width - side, side
end

--- Shrinks the tallest boxes until all fit, and returns their total height. A box that cannot have MIN_BOX lines gets
--- none.
---@param heights integer[]
---@param room integer
local function shrink_to_fit(heights, room)
  local total = 0
  for index, height in ipairs(heights) do
    heights[index] = index * MIN_BOX <= room and math.min(height, room) or 0
    total = total + heights[index]
  end
  while total > room do
    local tallest = 1
    for index, height in ipairs(heights) do
      if height > heights[tallest] then tallest = index end
    end
    heights[tallest], total = heights[tallest] - 1, total - 1
  end
  return total
end

--- Places the boxes. The first goes in the main column, the last in the side one, and each other in the shorter of the
--- two. Under them come a line for toasts and then the chat. The top and bottom lines stay free for the title and the
--- hints.
---@param width integer
---@param height integer
---@param count integer
---@param lines_of fun(index: integer, width: integer): integer how many lines a box has at that width
---@return (mw.Rect|false)[] boxes false where there is no room
---@return mw.Rect chat
function layout.arrange(width, height, count, lines_of)
  local widths = { layout.columns(width) }
  local columns = { { heights = {}, boxes = {}, wanted = 0 }, { heights = {}, boxes = {}, wanted = 0 } }
  local last_height = lines_of(count, widths[2] > 0 and widths[2] or widths[1]) + 2
  for index = 1, count do
    local at_side = widths[2] > 0
      and index > 1
      and (index == count or columns[2].wanted + last_height <= columns[1].wanted)
    local column, wanted = columns[at_side and 2 or 1], math.max(1, lines_of(index, widths[at_side and 2 or 1])) + 2
    table.insert(column.heights, wanted)
    table.insert(column.boxes, index)
    column.wanted = column.wanted + wanted
  end

  local room = math.max(MIN_BOX, height - 3 - math.max(MIN_CHAT, height // 4))
  local used = math.max(shrink_to_fit(columns[1].heights, room), shrink_to_fit(columns[2].heights, room))
  local boxes = {}
  for number, column in ipairs(columns) do
    local y, last = 1, nil
    for place, index in ipairs(column.boxes) do
      local box_width = count == 1 and width or widths[number]
      boxes[index] = column.heights[place] > 0
        and { x = number == 1 and 0 or widths[1], y = y, width = box_width, height = column.heights[place] }
      y, last = y + column.heights[place], boxes[index] or last
    end
    if last then last.height = used + 1 - last.y end
  end
  return boxes, { x = 0, y = used + 2, width = width, height = height - used - 3 }
end

return layout
