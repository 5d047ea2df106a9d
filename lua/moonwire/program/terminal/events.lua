--- Reads the terminal's input as events. curses names the keys that terminfo lists, and passes any other control
--- sequence on as characters, which are gathered here. A sequence may arrive in pieces, over several frames.
local curses = require "moonwire.curses"
local sequences = require "moonwire.program.terminal.sequences"
local uv = require "luv"

local ESCAPE, MAX_SEQUENCE = 27, 1000

--- A sequence or a paste whose end has not come after this much silence is given up.
local PATIENCE_MS = 1000

--- The keyboard protocol's flags for reporting releases, and for reporting every key as a sequence.
local RELEASES_OF_ALL_KEYS = 2 | 8

--- Under the keyboard protocol these keys arrive as sequences, so the system does not turn them into signals.
local SIGNALS = { INTERRUPT = "sigint", SUSPEND = "sigtstp", QUIT = "sigquit" }

--- A release names the key without Shift.
local UNSHIFTED = { KEY_SR = "KEY_UP", KEY_SF = "KEY_DOWN" }

local events = {}

local queue = {} ---@type mw.TerminalEvent[]
local sequence = nil ---@type string? what has come since an escape character
local is_pasting, has_releases, last_input_ms = false, false, 0
local has_line_break = false -- a paste has had one since its last character

--- Asks the terminal for key releases. They start once it has answered, which only some terminals do.
function events.ask_for_releases()
  has_releases = false
  curses.query_keyboard()
end

---@param event mw.TerminalEvent
local function push(event)
  if event.kind == "paste" or event.kind == "paste_end" then
    is_pasting, has_line_break = event.kind == "paste", false
  elseif is_pasting then
    return
  elseif event.kind == "keyboard" then
    has_releases = event.flags & RELEASES_OF_ALL_KEYS == RELEASES_OF_ALL_KEYS
    curses.push_keyboard()
  elseif SIGNALS[event.name] then
    if not event.is_repeat then uv.kill(0, SIGNALS[event.name]) end
  else
    if not has_releases and event.kind ~= "release" then event.code = nil end
    queue[#queue + 1] = event
  end
end

--- Line breaks and tabs between pasted words become a space, so a paste never submits a field. A line break is also
--- an event of its own, at which the chat sends its line.
---@param point integer
local function take_pasted(point)
  local char = sequences.printable(point)
  if char and has_line_break then queue[#queue + 1] = { kind = "char", char = " ", is_pasted = true } end
  queue[#queue + 1] = char and { kind = "char", char = char, is_pasted = true }
  if point == 10 or point == 13 then queue[#queue + 1] = { kind = "key", name = "LINE_BREAK" } end
  has_line_break = not char and (has_line_break or point == 9 or point == 10 or point == 13)
end

--- Ends an escape that turned out to start no sequence: it was the Escape key.
local function end_sequence()
  if sequence == "" then push { kind = "key", name = "ESC" } end
  sequence = nil
end

---@param point integer
local function take_point(point)
  if sequence == "" and point == ("["):byte() then
    sequence = "["
  elseif sequence and sequence ~= "" and point >= 0x20 and point < 0x40 then
    if #sequence < MAX_SEQUENCE then sequence = sequence .. string.char(point) end
  elseif sequence and sequence ~= "" and point >= 0x40 and point < 0x7F then
    local decoded = #sequence < MAX_SEQUENCE and sequences.decode(sequence:sub(2), string.char(point)) or {}
    sequence = nil
    for _, event in ipairs(decoded) do
      push(event)
    end
  else
    end_sequence()
    local name, char = sequences.CONTROLS[point], sequences.printable(point)
    if point == ESCAPE then
      sequence = ""
    elseif is_pasting then
      take_pasted(point)
    elseif name or char then
      push { kind = name and "key" or "char", name = name, char = char }
    end
  end
end

---@param name string?
local function take_key(name)
  end_sequence()
  if name == "MOUSE" then
    sequence = "[<"
  elseif name then
    push(name == "kxOUT" and { kind = "blur" } or { kind = "key", name = name, code = UNSHIFTED[name] or name })
  end
end

--- Returns the next event, or nil when there is none for now.
---@return mw.TerminalEvent?
function events.next()
  while not queue[1] do
    local kind, what = curses.read()
    if not kind then
      local is_overdue = uv.now() - last_input_ms > PATIENCE_MS
      -- curses has already waited for what might follow an escape.
      if is_overdue or (sequence == "" and not is_pasting and not has_releases) then end_sequence() end
      is_pasting = is_pasting and not is_overdue
      break
    end
    local take = kind == "char" and take_point or take_key
    last_input_ms = uv.now()
    take(what)
  end
  return table.remove(queue, 1)
end

return events
