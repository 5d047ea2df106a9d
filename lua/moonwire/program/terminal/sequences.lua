--- Turns one of the terminal's control sequences, "ESC [ parameters final", into events. The keys' sequences are those
--- of the kitty keyboard protocol: "code:shifted:base ; modifiers:type ; text", where all but the code may be left out.
local text = require "moonwire.text"

---@class mw.TerminalEvent
---@field kind "char"|"key"|"release"|"mouse"|"blur"|"paste"|"paste_end"|"keyboard"
---@field char string? the character that was typed or pasted
---@field name string? a key's, as curses names it; or what the mouse did
---@field code string|integer|nil the same in a key's press and in its release, if the terminal will report that
---@field is_repeat boolean?
---@field is_pasted boolean?
---@field x integer? the mouse's cell
---@field y integer?
---@field flags integer? those of the keyboard protocol that are on

local sequences = {}

--- The names of the keys that a terminal sends as control characters.
---@type table<integer, string>
sequences.CONTROLS = {
  [1] = "KEY_HOME",
  [3] = "INTERRUPT",
  [5] = "KEY_END",
  [8] = "KEY_BACKSPACE",
  [9] = "TAB",
  [10] = "KEY_ENTER",
  [13] = "KEY_ENTER",
  [18] = "REFRESH",
  [21] = "CLEAR",
  [23] = "ERASE_WORD",
  [26] = "SUSPEND",
  [27] = "ESC",
  [28] = "QUIT",
  [127] = "KEY_BACKSPACE",
}

--- By the final letter, or by the code and the final character. The codes from 57414 are the keypad's.
local NAMES = {
  A = "KEY_UP",
  B = "KEY_DOWN",
  C = "KEY_RIGHT",
  D = "KEY_LEFT",
  F = "KEY_END",
  H = "KEY_HOME",
  Q = "KEY_F(2)",
  ["9u"] = "TAB",
  ["13u"] = "KEY_ENTER",
  ["27u"] = "ESC",
  ["127u"] = "KEY_BACKSPACE",
  ["3~"] = "KEY_DC",
  ["5~"] = "KEY_PPAGE",
  ["6~"] = "KEY_NPAGE",
  ["7~"] = "KEY_HOME",
  ["8~"] = "KEY_END",
  ["12~"] = "KEY_F(2)",
  ["13~"] = "KEY_F(3)",
  ["57414u"] = "KEY_ENTER",
  ["57417u"] = "KEY_LEFT",
  ["57418u"] = "KEY_RIGHT",
  ["57419u"] = "KEY_UP",
  ["57420u"] = "KEY_DOWN",
  ["57421u"] = "KEY_PPAGE",
  ["57422u"] = "KEY_NPAGE",
  ["57423u"] = "KEY_HOME",
  ["57424u"] = "KEY_END",
  ["57426u"] = "KEY_DC",
}
local SHIFTED = { KEY_UP = "KEY_SR", KEY_DOWN = "KEY_SF", TAB = "KEY_BTAB" }
local PLAIN = { O = "blur", ["200~"] = "paste", ["201~"] = "paste_end" }
local MOUSE = { [0] = "press", [32] = "drag", [35] = "move", [64] = "up", [65] = "down" }

local SHIFT, CONTROL, CAPS_LOCK, NUM_LOCK = 1, 4, 64, 128
local REPEAT, RELEASE = 2, 3
local MOUSE_MODIFIERS = 4 | 8 | 16

--- The protocol gives the keys that have no character, such as Shift, codes in this range.
local FIRST_PRIVATE, LAST_PRIVATE = 0xE000, 0xF8FF

--- Returns a code point's character, unless it is not one that can be typed into a line.
---@param point integer
---@return string?
function sequences.printable(point)
  local char = point >= 0 and point <= 0x10FFFF and utf8.char(point)
  return char and text.clean(char) == char and char or nil
end

--- The numbers of each parameter. One that is left out, or is too large, is false.
---@param parameters string
---@return (integer|false)[][]
local function split(parameters)
  local fields = { {}, {}, {} }
  for index, field in ipairs { (parameters .. ";;"):match "^([^;]*);([^;]*);([^;]*)" } do
    for digits in (field .. ":"):gmatch "([^:]*):" do
      table.insert(fields[index], digits:find "^%d+$" and #digits < 10 and tonumber(digits) or false)
    end
  end
  return fields
end

---@param parameters string
---@param final string
---@return mw.TerminalEvent?
local function mouse(parameters, final)
  local button, column, row = table.unpack(split(parameters:sub(2)))
  if not (button[1] and column[1] and row[1]) then return nil end
  local name = MOUSE[button[1] & ~MOUSE_MODIFIERS]
  if final == "m" then name = name == "press" and "release" or nil end
  return name and { kind = "mouse", name = name, x = column[1] - 1, y = row[1] - 1 }
end

--- The characters of a key. A terminal that does not send them leaves them to be worked out from the key's code.
---@param key (integer|false)[]
---@param modifiers integer
---@param points (integer|false)[]
---@return (integer|false)[]
local function typed_by(key, modifiers, points)
  local code = key[1] or 0
  if points[1] then return points end
  if modifiers & ~(SHIFT | CAPS_LOCK | NUM_LOCK) ~= 0 or (code >= FIRST_PRIVATE and code <= LAST_PRIVATE) then
    return {}
  end
  local is_shifted = modifiers & SHIFT ~= 0
  if code >= 97 and code <= 122 then return { is_shifted ~= (modifiers & CAPS_LOCK ~= 0) and code - 32 or code } end
  return { is_shifted and key[2] or code }
end

---@param parameters string
---@param final string
---@return mw.TerminalEvent[]
local function key_events(parameters, final)
  local key, state, points = table.unpack(split(parameters))
  local code, modifiers = key[1] or 1, math.max(1, state[1] or 1) - 1
  local name = NAMES[final] or NAMES[code .. final] ---@type string?
  if not name and final ~= "u" then return {} end
  local id, is_repeat = name or code, state[2] == REPEAT
  if state[2] == RELEASE then return { { kind = "release", code = id } } end
  if not name and modifiers & CONTROL ~= 0 and not points[1] then
    local letter = code < 128 and code or key[3] or 0 -- on another script's layout, the Latin letter of the same key
    name = letter >= 64 and letter < 128 and sequences.CONTROLS[letter & 31] or nil
  end
  if name then
    name = modifiers & SHIFT ~= 0 and SHIFTED[name] or name
    return { { kind = "key", name = name, code = id, is_repeat = is_repeat } }
  end
  local events = {}
  for _, point in ipairs(typed_by(key, modifiers, points)) do
    local char = point and sequences.printable(point)
    -- Text from an input method has the code 0, and no release.
    events[#events + 1] = char and { kind = "char", char = char, code = code > 0 and id or nil, is_repeat = is_repeat }
      or nil
  end
  return events
end

--- An unknown or malformed sequence has no events.
---@param parameters string
---@param final string one character
---@return mw.TerminalEvent[]
function sequences.decode(parameters, final)
  local plain = PLAIN[parameters .. final]
  if plain then return { { kind = plain } } end
  if parameters:find "^<" and (final == "M" or final == "m") then return { mouse(parameters, final) } end
  local flags = final == "u" and parameters:match "^%?(%d%d?%d?)$"
  if flags then return { { kind = "keyboard", flags = tonumber(flags) } } end
  return parameters:find "^[%d:;]*$" and key_events(parameters, final) or {}
end

return sequences
