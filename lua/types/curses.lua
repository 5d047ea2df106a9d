---@meta moonwire.curses
--- The terminal (core/app/curses.c). Positions count from 0.
local curses = {}

---@return integer? colours nil if the terminal cannot be used
function curses.open() end

function curses.close() end

---@param pair integer
---@param foreground integer -1 is the terminal's own
---@param background integer
function curses.colour(pair, foreground, background) end

--- Starts a frame, following a resize.
---@return integer width
---@return integer height
function curses.begin() end

---@param x integer
---@param y integer
---@param text string
---@param pair integer
---@param attributes string? any of b(old), d(im), r(everse), u(nderline)
function curses.put(x, y, text, pair, attributes) end

--- Ends the frame, with the cursor at this place or hidden.
---@param x integer?
---@param y integer?
function curses.show(x, y) end

---@param point integer
---@return integer cells -1 if it is not printable
function curses.width(point) end

--- Asks which flags of the kitty keyboard protocol are on. A terminal that has the protocol answers in the input.
function curses.query_keyboard() end

--- Turns that protocol on until `close`, and asks again. It does nothing the second time.
function curses.push_keyboard() end

--- The next input, if there is one: a code point or a key's name. "MOUSE" is the start of a mouse report.
---@return "char"|"key"|nil kind
---@return any what
function curses.read() end

return curses
