--- One line of text that the player edits: the chat's, a field's or a prompt's.
local canvas = require "moonwire.program.terminal.canvas"

---@class mw.Editor
---@field text string always UTF-8
---@field cursor integer how many of its bytes are left of the cursor
---@field max_bytes integer
---@field is_edited boolean?
---@field is_full boolean? a character did not fit, and no key has been pressed since
local Editor = {}
Editor.__index = Editor

---@param text string
---@param max_bytes integer
---@return mw.Editor
function Editor.new(text, max_bytes)
  local self = { text = text, cursor = #text, max_bytes = max_bytes }
  return setmetatable(self, Editor)
end

--- Whether the character after this place takes no cell, as a combining accent does. The cursor never stops before one.
---@param text string
---@param at integer
local function is_mark(text, at) return at < #text and canvas.width(text:match(utf8.charpattern, at + 1)) == 0 end

--- The place one character to the left (-1) or the right (1).
---@param text string
---@param at integer
---@param way integer
---@return integer
local function step(text, at, way)
  repeat
    at = (utf8.offset(text, way > 0 and 2 or -1, at + 1) or at + 1) - 1
  until at == 0 or not is_mark(text, at)
  return at
end

---@param self mw.Editor
---@param from integer
---@param to integer
local function erase(self, from, to)
  self.text, self.cursor, self.is_edited = self.text:sub(1, from) .. self.text:sub(to + 1), from, true
end

---@type table<string, fun(self: mw.Editor)>
local KEYS = {
  KEY_LEFT = function(self) self.cursor = step(self.text, self.cursor, -1) end,
  KEY_RIGHT = function(self) self.cursor = step(self.text, self.cursor, 1) end,
  KEY_HOME = function(self) self.cursor = 0 end,
  KEY_END = function(self) self.cursor = #self.text end,
  KEY_BACKSPACE = function(self) erase(self, step(self.text, self.cursor, -1), self.cursor) end,
  KEY_DC = function(self) erase(self, self.cursor, step(self.text, self.cursor, 1)) end,
  CLEAR = function(self) erase(self, 0, #self.text) end,
  ERASE_WORD = function(self)
    erase(self, self.cursor - #self.text:sub(1, self.cursor):reverse():match "^ *[^ ]*", self.cursor)
  end,
}

--- Takes a typed character or an editing key.
---@param event mw.TerminalEvent
---@return boolean is_taken
function Editor:take(event)
  local char, edit = event.char, KEYS[event.name]
  if char then
    -- Once a paste has overflowed, a later character that is shorter must not slip in.
    self.is_full = #self.text + #char > self.max_bytes or (self.is_full and event.is_pasted)
    if self.is_full then return true end
    self.text = self.text:sub(1, self.cursor) .. char .. self.text:sub(self.cursor + 1)
    self.cursor, self.is_edited = self.cursor + #char, true
  elseif edit then
    self.is_full = false
    edit(self)
  end
  return (char or edit) ~= nil
end

--- Changes the limit, and cuts the text to it.
---@param max_bytes integer
function Editor:limit(max_bytes)
  if #self.text > max_bytes then self.text = self.text:sub(1, utf8.offset(self.text, 0, max_bytes + 1) - 1) end
  self.max_bytes, self.cursor = max_bytes, math.min(self.cursor, #self.text)
end

--- Draws as much as fits, scrolled so that the cursor is in sight.
---@param x integer
---@param y integer
---@param width integer
---@param attributes string?
---@return integer x of the cursor
function Editor:draw(x, y, width, attributes)
  local first, before = self.cursor, 0
  while first > 0 do
    local earlier = step(self.text, first, -1)
    local cells = canvas.width(self.text:sub(earlier + 1, first))
    if before + cells >= width then break end
    first, before = earlier, before + cells
  end
  canvas.put(x, y, self.text:sub(first + 1), width, nil, attributes)
  return x + before
end

return Editor
