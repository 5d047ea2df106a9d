--- The chat box with its line of input, and toasts.
local paint = require "paint"
local typing = require "typing"

local LINE, MAX_LINES, MAX_TOASTS, TOAST_S = paint.LINE, 200, 3, 4

local chat = { scroll = 0 }

local lines, toasts = {}, {}

---@param text string
---@param style string?
function chat.add(text, style)
  lines[#lines + 1] = { text = text, style = style }
  if #lines > MAX_LINES then table.remove(lines, 1) end
end

---@param text string
---@param style string?
function chat.toast(text, style)
  toasts[#toasts + 1] = { text = text, style = style, ends = love.timer.getTime() + TOAST_S }
  if #toasts > MAX_TOASTS then table.remove(toasts, 1) end
end

---@param x number
---@param y number
---@param width number
---@param height number
---@param is_field_hidden boolean? the field that the player is typing in is out of sight, so it is shown here
function chat.draw(x, y, width, height, is_field_hidden)
  paint.box("card", 1, x, y, width, height)
  paint.spot { x = x, y = y, width = width, height = height, scrolls = chat }
  local rows, room = {}, math.floor(height / LINE) - 1
  chat.scroll = math.min(0, chat.scroll)
  local back = math.floor(-chat.scroll / LINE)
  for index = #lines, 1, -1 do
    if #rows >= room + back then break end
    for place, text in ipairs(paint.wrap(lines[index].text, width - 24)) do
      table.insert(rows, place, { text = text, style = lines[index].style })
    end
  end
  back = math.max(0, math.min(back, #rows - room))
  chat.scroll = -back * LINE
  for place = 1, math.min(room, #rows) do
    local row = rows[#rows + 1 - place - back]
    paint.text(row.text, x + 12, y + height - 4 - (place + 1) * LINE, row.style)
  end
  local target, bottom = typing.target, y + height - 4 - LINE
  if target == typing.CHAT or is_field_hidden then
    local prompt =
      paint.text(is_field_hidden and target.label .. " (hidden) › " or "› ", x + 12, bottom, "blue", width / 2)
    typing.drafts[target.id]:draw(x + 12 + prompt, bottom, width - 24 - prompt)
  else
    paint.text(target and "Enter submits, Esc leaves the field" or "Enter to chat", x + 12, bottom, "grey")
  end

  while toasts[1] and toasts[1].ends < love.timer.getTime() do
    table.remove(toasts, 1)
  end
  for index, toast in ipairs(toasts) do
    local wide, top = math.min(width - 24, paint.width(toast.text) + 24), y - 14 - (#toasts + 1 - index) * (LINE + 10)
    paint.box("rule", 0.95, x + width - 12 - wide, top, wide, LINE + 6)
    paint.text(toast.text, x + width - wide, top + 3, toast.style, wide - 24)
  end
end

return chat
