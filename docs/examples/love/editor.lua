--- One line of text that the player edits: the chat's or a field's.
local paint = require "paint"
local utf8 = require "utf8"

---@class Editor
---@field before string the text left of the cursor
---@field after string
local Editor = {}
Editor.__index = Editor

---@param text string
---@return Editor
function Editor.new(text) return setmetatable({ before = text, after = "" }, Editor) end

---@return string
function Editor:text() return self.before .. self.after end

--- The characters that mw_submit refuses: controls, and those that break lines or change their direction.
---@param point integer
local function is_control(point)
  return point < 0x20
    or (point >= 0x7F and point <= 0x9F)
    or (point >= 0x2028 and point <= 0x202E)
    or (point >= 0x2066 and point <= 0x2069)
end

--- Inserts as many whole characters as fit. A pasted line break becomes a space.
---@param text string
---@param max_bytes integer
function Editor:insert(text, max_bytes)
  for _, point in utf8.codes(paint.clean((text:gsub("[\r\n]+$", ""):gsub("\r\n", "\n")))) do
    local char = is_control(point) and "" or utf8.char(point)
    if #self.before + #char + #self.after > max_bytes then return end
    self.before = self.before .. char
  end
end

---@param key string as LÖVE names it
---@param max_bytes integer
function Editor:press(key, max_bytes)
  local last, first = self.before:match "[^\128-\191][\128-\191]*$" or "", self.after:match "^.[\128-\191]*" or ""
  if key == "backspace" or key == "left" then self.before = self.before:sub(1, #self.before - #last) end
  if key == "delete" or key == "right" then self.after = self.after:sub(#first + 1) end
  if key == "left" then self.after = last .. self.after end
  if key == "right" then self.before = self.before .. first end
  if key == "home" or key == "end" then
    self.before, self.after = key == "end" and self:text() or "", key == "home" and self:text() or ""
  end
  if key == "v" and love.keyboard.isDown("lctrl", "rctrl", "lgui", "rgui") then
    self:insert(love.system.getClipboardText(), max_bytes)
  end
end

--- Draws the text and the cursor, leaving out the start if the cursor would not be in sight.
---@param x number
---@param y number
---@param width number
function Editor:draw(x, y, width)
  local start = #self.before + 1
  while start > 1 and paint.width(self.before:sub(utf8.offset(self.before, -1, start))) < width - paint.LINE do
    start = utf8.offset(self.before, -1, start)
  end
  paint.text(self.before:sub(start) .. self.after, x, y, "bold", width)
  paint.box("blue", 1, x + paint.width(self.before:sub(start)), y + 3, 2, paint.LINE - 6)
end

return Editor
