--- Colours, text and boxes; and what is under the pointer, which is noted while drawing.
local utf8 = require "utf8"

local graphics = love.graphics
local FONT = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf" -- LÖVE's own has few symbols

local COLOURS = {
  normal = 0xD8DCE8,
  bold = 0xFFFFFF,
  dim = 0x8A90A2,
  grey = 0x757C90,
  red = 0xFF6B6B,
  green = 0x7FD88F,
  yellow = 0xFFD866,
  blue = 0x6CB2FF,
  magenta = 0xD98FD9,
  cyan = 0x5FD7D7,
  page = 0x12141B,
  card = 0x1C1F2A,
  rule = 0x303646,
}

---@class Spot a place that takes the pointer
---@field x number
---@field y number
---@field width number
---@field height number
---@field [string] any

local paint = {
  LINE = 22,
  spots = {}, ---@type Spot[] of the last frame, topmost last
}

local fonts = {}

---@param size integer
---@return table font which is now the current one
function paint.font(size)
  if not fonts[size] then
    local file = io.open(FONT, "rb")
    fonts[size] = file and graphics.newFont(love.filesystem.newFileData(file:read "*a", "font"), size)
      or graphics.newFont(size)
    if file then file:close() end
  end
  graphics.setFont(fonts[size])
  return fonts[size]
end

---@param style string?
---@param alpha number?
function paint.colour(style, alpha)
  local rgb = COLOURS[style] or COLOURS.normal
  graphics.setColor(math.floor(rgb / 65536) / 255, math.floor(rgb / 256) % 256 / 255, rgb % 256 / 255, alpha)
end

--- LÖVE raises for text that is not UTF-8, and a server can send any bytes.
---@param text string
---@return string
function paint.clean(text) return ((utf8.len(text) and text or text:gsub("[\128-\255]", "?")):gsub("%c", " ")) end

---@param text string
---@return number
function paint.width(text) return graphics.getFont():getWidth(paint.clean(text)) end

--- One line, cut to fit.
---@param text string
---@param x number
---@param y number
---@param style string?
---@param room number?
---@return number width
function paint.text(text, x, y, style, room)
  text = paint.clean(text)
  if room and paint.width(text) > room then
    local _, pieces = graphics.getFont():getWrap((text:gsub(" ", "\194\160")), math.max(1, room - paint.width "…"))
    text = room > paint.width "…" and pieces[1] .. "…" or ""
  end
  paint.colour(style)
  graphics.print(text, math.floor(x), math.floor(y + (paint.LINE - graphics.getFont():getHeight()) / 2))
  return paint.width(text)
end

---@param text string
---@param width number
---@return string[] lines
function paint.wrap(text, width)
  local lines = {}
  for paragraph in (text .. "\n"):gmatch "(.-)\n" do
    for _, line in
      ipairs(paragraph == "" and { "" } or select(2, graphics.getFont():getWrap(paint.clean(paragraph), width)))
    do
      lines[#lines + 1] = line
    end
  end
  return lines
end

---@param style string?
---@param alpha number?
---@param x number
---@param y number
---@param width number
---@param height number
function paint.box(style, alpha, x, y, width, height)
  local radius = math.min(6, width / 2, height / 2)
  paint.colour(style, alpha)
  if width > 0 then graphics.rectangle("fill", x, y, width, height, radius, radius) end
end

---@param spot Spot
---@param x number
---@param y number
---@return boolean
local function covers(spot, x, y)
  return x >= spot.x and x < spot.x + spot.width and y >= spot.y and y < spot.y + spot.height
end

--- Notes a spot, as far as it is not scrolled out of sight.
---@param spot Spot
---@return boolean hovered
function paint.spot(spot)
  local x, y, width, height = graphics.getScissor()
  spot.clip, paint.spots[#paint.spots + 1] = x and { x = x, y = y, width = width, height = height } or spot, spot
  return covers(spot, love.mouse.getPosition()) and covers(spot.clip, love.mouse.getPosition())
end

---@param x number
---@param y number
---@param field string
---@return Spot? spot the topmost there that has this field
function paint.spot_at(x, y, field)
  for index = #paint.spots, 1, -1 do
    local spot = paint.spots[index]
    if spot[field] and covers(spot, x, y) and covers(spot.clip, x, y) then return spot end
  end
end

return paint
