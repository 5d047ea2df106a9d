--- Draws text on the terminal, measured in cells. Control characters are escaped first, since the text may come from a
--- server or a player.
local curses = require "moonwire.curses"
local text = require "moonwire.text"

local canvas = {}

--- Each style has a colour for terminals with 256, a colour for those with 8, and attributes.
---@type table<string, [integer, integer, string]>
local STYLES = {
  normal = { -1, -1, "" },
  bold = { -1, -1, "b" },
  dim = { -1, -1, "d" },
  grey = { 243, 7, "" },
  red = { 203, 1, "" },
  green = { 114, 2, "" },
  yellow = { 221, 3, "" },
  blue = { 75, 4, "" },
  magenta = { 176, 5, "" },
  cyan = { 80, 6, "" },
  border = { 240, -1, "" },
}

local pairs_by_style = {} ---@type table<string, integer>

--- Takes over the terminal.
function canvas.open()
  local colours = curses.open()
  if not colours then
    text.fail('cannot draw on a terminal of type "%s"; check TERM, or add --headless', os.getenv "TERM" or "")
  end
  for number, name in ipairs(text.sorted_keys(STYLES)) do
    pairs_by_style[name] = colours >= 8 and number or 0
    if colours >= 8 then curses.colour(number, colours >= 256 and STYLES[name][1] or STYLES[name][2], -1) end
  end
  if colours < 256 then STYLES.grey[3] = "d" end
end

canvas.close, canvas.begin, canvas.show = curses.close, curses.begin, curses.show

--- The longest prefix of already escaped text that fits in `most` cells.
---@param clean string
---@param most integer
---@return string start
---@return integer cells
local function take(clean, most)
  local cells = 0
  for at, point in utf8.codes(clean) do
    local width = point < 127 and 1 or math.abs(curses.width(point))
    if cells + width > most then return clean:sub(1, at - 1), cells end
    cells = cells + width
  end
  return clean, cells
end

---@param value string
---@return integer cells
function canvas.width(value) return (select(2, take(text.clean(value), math.maxinteger))) end

--- Draws at most `most` cells, ending in "…" if that cuts the text.
---@param x integer
---@param y integer
---@param value string
---@param most integer
---@param style string? one that is unknown draws as normal
---@param attributes string? more of b(old), d(im), r(everse), u(nderline)
---@return integer cells
function canvas.put(x, y, value, most, style, attributes)
  if most < 1 then return 0 end
  local clean = text.clean(value)
  local shown, cells = take(clean, most)
  if #shown < #clean then
    shown, cells = take(clean, most - 1)
    shown, cells = shown .. "…", cells + 1
  end
  style = STYLES[style] and style or "normal"
  curses.put(x, y, shown, pairs_by_style[style], STYLES[style][3] .. (attributes or ""))
  return cells
end

--- Breaks text into lines, between words where it can.
---@param value string
---@param width integer
---@return string[]
function canvas.wrap(value, width)
  local lines = {}
  for paragraph in (value .. "\n"):gmatch "(.-)\r?\n" do
    local rest = (lines[1] and "  " or "") .. text.clean(paragraph)
    repeat
      local line = take(rest, math.max(2, width))
      if #line < #rest then line = rest:sub(1, #line + 1):match "^(.*%S) " or line end
      lines[#lines + 1], rest = line, rest:sub(#line + 1):gsub("^ +", "")
    until rest == ""
  end
  return lines
end

---@class mw.Rect
---@field x integer
---@field y integer
---@field width integer
---@field height integer

--- Draws a frame. One that is a single line high is a folded box, and shows only its title.
---@param rect mw.Rect
---@param title string
---@param focused boolean?
---@param footer string?
function canvas.box(rect, title, focused, footer)
  local x, y, width, bottom = rect.x, rect.y, rect.width, rect.y + rect.height - 1
  local edge, style = ("─"):rep(width - 2), focused and "blue" or "border"
  if rect.height == 1 then
    canvas.put(x, y, "╶" .. edge .. "╴", width, style)
    canvas.put(x + 2, y, " ▸ " .. title .. " ", width - 4, nil, "b")
    return
  end
  canvas.put(x, y, "╭" .. edge .. "╮", width, style)
  canvas.put(x, bottom, "╰" .. edge .. "╯", width, style)
  for row = y + 1, bottom - 1 do
    canvas.put(x, row, "│", 1, style)
    canvas.put(x + width - 1, row, "│", 1, style)
  end
  canvas.put(x + 2, y, " " .. title .. " ", width - 4, focused and "blue" or "normal", focused and "rb" or "b")
  if footer then
    canvas.put(math.max(x + 1, x + width - 4 - canvas.width(footer)), bottom, " " .. footer .. " ", width - 2, "grey")
  end
end

return canvas
