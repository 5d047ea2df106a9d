--- The names of the keys that a terminal sends as control characters, by their codes. curses names all other keys.
---@type table<integer, string>
return {
  [8] = "KEY_BACKSPACE",
  [127] = "KEY_BACKSPACE",
  [9] = "TAB",
  [10] = "KEY_ENTER",
  [13] = "KEY_ENTER",
  [18] = "REFRESH",
  [21] = "CLEAR",
  [27] = "ESC",
}
