--- Decides where each key goes: to the line that is being typed, to the focus, or to the mods.
local Editor = require "moonwire.program.terminal.editor"
local focus = require "moonwire.program.terminal.focus"
local uv = require "luv"

local MAX_CHAT_BYTES = 4000

--- F2 that is held for longer than this is push-to-talk, and a shorter press is a toggle.
local PUSH_TO_TALK_MS = 400

--- The names that mods have for the arrows.
local ARROWS = { KEY_UP = "up", KEY_DOWN = "down", KEY_LEFT = "left", KEY_RIGHT = "right" }

local keyboard = {}

---@param view mw.View
local function open_chat(view) view.chat_line = Editor.new("", MAX_CHAT_BYTES) end

---@param view mw.View
---@param way integer
local function move_row(view, way)
  local from = view.selected
  focus.reorder(view, from, from and { box = from.box, line = from.line + way })
end

--- Scrolls the focused box if it is cut short, and otherwise the chat.
---@param view mw.View
---@param way integer
local function page(view, way)
  local _, box = focus.line_at(view, not view.chat_line and view.selected or nil)
  if box and box.rect and focus.is_cut(box) then return focus.scroll(view, box, way * (box.rect.height - 2)) end
  view.scroll.chat = math.max(0, (view.scroll.chat or 0) - 3 * way)
end

---@param view mw.View
local function enter(view)
  local line, selected = view.chat_line, view.selected
  if line then
    view.chat_line, view.scroll.chat = nil, 0
    view.session:type_line(line.text)
  elseif selected and selected.field then
    focus.submit(view, selected)
  elseif selected then
    focus.click(view, selected)
  elseif view.taken.space then
    open_chat(view)
  else
    focus.move(view, 1)
  end
end

---@param view mw.View
---@param event mw.TerminalEvent
local function press_microphone(view, event)
  if event.is_repeat then return end
  view.session.voice:toggle_microphone()
  view.talk_started_ms = event.code and view.session.voice.source and uv.now() or nil
end

---@param view mw.View
---@param least_ms integer how long F2 must have been held for its release to close the microphone
local function release_microphone(view, least_ms)
  local was_held = view.talk_started_ms and uv.now() - view.talk_started_ms >= least_ms
  view.talk_started_ms = nil
  if was_held and view.session.voice.source then view.session.voice:toggle_microphone() end
end

--- These work while typing too, so that the microphone can always be closed.
---@type table<string, fun(view: mw.View, event: mw.TerminalEvent): any>
local anywhere = {
  ["KEY_F(2)"] = press_microphone,
  ["KEY_F(3)"] = function(view, event) return event.is_repeat or view.session.voice:toggle_activation() end,
  KEY_ENTER = function(view, event) return event.is_repeat or enter(view) end,
  LINE_BREAK = function(view) return view.chat_line and enter(view) end,
  KEY_PPAGE = function(view) page(view, -1) end,
  KEY_NPAGE = function(view) page(view, 1) end,
}

---@type table<string, fun(view: mw.View)>
local browsing = {
  KEY_UP = function(view) focus.move(view, -1) end,
  KEY_DOWN = function(view) focus.move(view, 1) end,
  TAB = function(view) focus.move(view, 1, true) end,
  KEY_BTAB = function(view) focus.move(view, -1, true) end,
  KEY_SR = function(view) move_row(view, -1) end,
  KEY_SF = function(view) move_row(view, 1) end,
  ESC = function(view) focus.set(view, nil) end,
}

---@param view mw.View
---@param event mw.TerminalEvent
function keyboard.key(view, event)
  local name, editor = event.name, focus.editor(view)
  if anywhere[name] then return anywhere[name](view, event) end
  if editor and editor:take(event) or view.chat_line then
    local is_erased = editor and editor.text == "" and (name == "KEY_BACKSPACE" or name == "CLEAR")
    if name == "ESC" or is_erased then view.chat_line = nil end
    return
  end
  local arrow = ARROWS[event.code] or ARROWS[name]
  local is_for_focus = view.selected and (arrow == "up" or arrow == "down")
  if arrow and not is_for_focus then
    view.held:press(arrow, event)
    if view.taken[arrow] then return end
  end
  if browsing[name] then browsing[name](view) end
end

--- Any character starts a chat line, unless mods use keys: then only "/", a paste, and Space if no mod uses that.
---@param view mw.View
---@param event mw.TerminalEvent
function keyboard.char(view, event)
  local char = event.char --[[@as string]]
  if not focus.editor(view) then
    local is_space = char == " "
    if is_space and event.is_pasted then return end
    if next(view.taken) and char ~= "/" and not event.is_pasted and (view.taken.space or not is_space) then
      view.held:press(char, event)
      for _, key in ipairs(view.keys) do
        if key.key == char then return view.session.node:call("action", key.slot, key.action) end
      end
      return
    end
    open_chat(view)
    if is_space then return end
  end
  assert(focus.editor(view)):take(event)
end

---@param view mw.View
---@param event mw.TerminalEvent
function keyboard.release(view, event)
  if event.code == "KEY_F(2)" then release_microphone(view, PUSH_TO_TALK_MS) end
  view.held:release(event.code)
end

--- The window has lost the focus or the program was suspended, so no release will come for the keys that are down.
---@param view mw.View
function keyboard.blur(view)
  release_microphone(view, 0)
  view.held:release_all()
end

return keyboard
