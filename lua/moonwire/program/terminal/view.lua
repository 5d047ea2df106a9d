--- Draws the whole screen, and remembers where things are for mouse.lua and focus.lua.
local canvas = require "moonwire.program.terminal.canvas"
local focus = require "moonwire.program.terminal.focus"
local layout = require "moonwire.program.terminal.layout"
local widgets = require "moonwire.program.terminal.widgets"
local words = require "moonwire.program.base.words"

---@class mw.Box: mw.LayoutBox a panel as it was last drawn
---@field id string
---@field title string
---@field widgets table[]
---@field slot integer?
---@field lines mw.Line[]
---@field lines_width integer? the width that they were made for
---@field rect mw.Rect|false

---@class mw.View
---@field session mw.PlaySession
---@field title string
---@field boxes mw.Box[]
---@field keys table[] those that mods have bound
---@field scroll table<string, integer> by box id; for "chat", lines back from the newest
---@field taken table<string, integer> when each key was last seen to be bound or polled by a mod, by its name
---@field held mw.HeldKeys
---@field talk_started_ms integer? when F2 opened the microphone, while it is still down
---@field selected mw.Selection?
---@field focus_orders table<string, integer> by box id; see mw.LayoutBox
---@field frames integer how many have been drawn
---@field drafts table<string, mw.Editor> by the field's id
---@field pointer {x: integer, y: integer, is_pressed: boolean}?
---@field drag {from: mw.Place, to: mw.Place?, moved: boolean?}?
---@field chat {text: string, style: string?, width: integer?, wrapped: string[]?}[]
---@field has_chat boolean? some mod takes the lines that are not commands
---@field is_microphone_open boolean?
---@field is_voice_activated boolean?
---@field chat_rect mw.Rect?
---@field toasts {text: string, style: string?, ends_ms: integer}[]
---@field chat_line mw.Editor? while the player types one

local view = {}

---@param screen mw.Screen
---@return string?
local function waiting_text(screen)
  local progress = screen.progress
  if screen.phase == "connecting" then return words.say "status_connecting" end
  if screen.standby and screen.standby.state == "following" then return words.say "status_following" end
  if progress and progress.checking then return words.say "status_checking" end
  if progress then
    local size = progress.size < 1 << 20 and progress.size // 1024 + 1 .. " KiB"
      or ("%.1f MiB"):format(progress.size / 2 ^ 20)
    return words.say("status_downloading", { percent = 100 * progress.received // progress.size, size = size })
  end
  if screen.phase == "loading" then return words.say "status_loading" end
end

--- The player's ping and corrections, in a game that has predicted messages.
---@param screen mw.Screen
---@return string?
local function prediction_text(screen)
  for _, player in ipairs(screen.corrections and screen.phase == "playing" and screen.players or {}) do
    if player.me then return words.say("status_prediction", { ping = player.ping, count = screen.corrections }) end
  end
end

---@param screen mw.Screen
---@return mw.Box[]
local function gather_boxes(screen)
  local boxes = {}
  for index, panel in ipairs(screen.panels) do
    boxes[index] =
      { id = panel.mod .. ":" .. panel.title, title = panel.title, widgets = panel.widgets, slot = panel.slot }
  end
  if not boxes[1] then
    local message = waiting_text(screen) or screen.scripts and words.say "screen_empty" or words.say "screen_no_scripts"
    boxes[1] = { id = "empty", title = "Moonwire", widgets = { { kind = "text", text = message, style = "grey" } } }
  end
  local rows = {}
  for index, player in ipairs(screen.players) do
    rows[index] = {
      text = (player.speaking and "♪ " or "") .. player.name,
      note = player.muted and words.say "screen_muted" or player.ping .. " ms",
      style = player.speaking and "green" or player.me and "cyan" or nil,
    }
  end
  boxes[#boxes + 1] = {
    id = "players",
    title = words.say("screen_players", { count = #rows }),
    widgets = { { kind = "list", rows = rows } },
  }
  return boxes
end

---@param place mw.Place?
---@param box mw.Box
---@return integer? line
local function line_in(place, box) return place and place.box == box.id and place.line or nil end

--- Draws a box, scrolled so that the focused line is in sight. Returns the cursor's place if that line is a field.
---@param self mw.View
---@param box mw.Box
---@return integer[]? cursor
local function draw_box(self, box)
  local rect = box.rect --[[@as mw.Rect]]
  if rect.height == 1 then return canvas.box(rect, box.title) end
  local room, selected, top = rect.height - 2, line_in(self.selected, box), self.scroll[box.id] or 0
  if selected and selected > 0 then top = math.min(math.max(top, selected - room), selected - 1) end
  top = math.max(0, math.min(top, #box.lines - room))
  self.scroll[box.id] = top

  local footer = #box.lines > room
      and words.say("screen_range", { first = top + 1, last = top + room, count = #box.lines })
    or nil
  canvas.box(rect, box.title, selected ~= nil and not self.chat_line, footer)
  local target, cursor = self.drag and self.drag.moved and line_in(self.drag.to, box), nil
  for number = top + 1, math.min(#box.lines, top + room) do
    local y, line = rect.y + number - top, box.lines[number]
    local draft = line.field and self.drafts[line.field.id]
    local x = line.draw(rect.x + 2, y, rect.width - 4, number == selected and "r" or nil, draft)
    cursor = x and { x, y } or cursor
    if number == target and line.list and line.list.on_reorder then
      canvas.put(rect.x + 1, y, "▸", 1, "yellow", "b")
    end
  end
  return cursor
end

--- Draws the chat's line of input. It also shows a field that has left the screen while the player was typing in it.
---@param self mw.View
---@param rect mw.Rect
---@param field_cursor integer[]?
---@return integer[]? cursor
local function draw_input(self, rect, field_cursor)
  local x, y, right = rect.x + 2, rect.y + rect.height - 2, rect.x + rect.width - 2
  local editor = self.chat_line or not field_cursor and focus.editor(self)
  if editor and not self.chat_line then
    x = x
      + canvas.put(x, y, words.say("screen_hidden", { label = self.selected.field.label }), rect.width // 2, "yellow")
      + 1
  end
  canvas.put(x, y, "›", 1, editor and "blue" or "border", "b")
  return editor and { editor:draw(x + 2, y, right - x - 2), y } or field_cursor
end

---@param self mw.View
---@param rect mw.Rect
local function draw_chat(self, rect)
  local room, width, back, lines = rect.height - 3, rect.width - 4, self.scroll.chat or 0, {}
  for index = #self.chat, 1, -1 do
    local entry = self.chat[index]
    if entry.width ~= width then
      entry.width, entry.wrapped = width, canvas.wrap(entry.text, width)
    end
    for line = #entry.wrapped, 1, -1 do
      lines[#lines + 1] = { text = entry.wrapped[line], style = entry.style }
    end
    if #lines >= room + back then break end
  end
  back = math.max(0, math.min(back, #lines - room))
  self.scroll.chat = back
  canvas.box(
    rect,
    words.say "screen_chat",
    self.chat_line ~= nil,
    back > 0 and words.say("screen_newer", { count = back }) or nil
  )
  for row = 1, math.min(room, #lines) do
    canvas.put(rect.x + 2, rect.y + room + 1 - row, lines[back + row].text, width, lines[back + row].style)
  end
end

---@param self mw.View
---@return string[][] hints each a key and what it does, the most useful first
local function hints(self)
  local editor = focus.editor(self)
  if editor then
    local list = self.chat_line
        and {
          { "Enter", words.say "hint_send" },
          { "Esc", words.say "hint_cancel" },
          { "PgUp", words.say "hint_older" },
          { "/help", words.say "hint_commands" },
        }
      or {
        { "Enter", words.say "hint_submit" },
        { "Esc", words.say "hint_leave" },
        { "Tab", words.say "hint_next" },
        { "^U", words.say "hint_clear" },
      }
    if editor.is_full then table.insert(list, 1, { "!", words.say "hint_full" }) end
    return list
  end
  local list, active, movable, is_cut, hidden = {}, false, false, false, 0
  for _, key in ipairs(self.keys) do
    local last = list[#list]
    if last and last[2] == key.label then
      last[1] = last[1] .. key.key
    else
      list[#list + 1] = { key.key, key.label }
    end
  end
  for _, box in ipairs(self.boxes) do
    is_cut, hidden = is_cut or focus.is_cut(box), hidden + (box.rect and 0 or 1)
    for _, line in ipairs(box.lines) do
      active, movable = active or line.id ~= nil, movable or (line.list and line.list.on_reorder) ~= nil
    end
  end
  local _, focused = focus.line_at(self, self.selected)
  local has_arrows = focused or not (self.taken.up or self.taken.down)
  if focused and next(self.taken) then table.insert(list, 1, { "Esc", words.say "hint_back" }) end
  if focused and focus.is_cut(focused) then table.insert(list, 1, { "PgDn", words.say "hint_scroll" }) end
  if is_cut or (active and not has_arrows) then
    table.insert(
      list,
      is_cut and 1 or #list + 1,
      { "Tab", hidden > 0 and words.say("hint_more", { count = hidden }) or words.say "hint_panels" }
    )
  end
  if active and has_arrows then table.insert(list, { "↑↓ Enter", words.say "hint_choose" }) end
  if movable and has_arrows then table.insert(list, { "⇧↑↓", words.say "hint_move" }) end
  if self.has_chat and not (focused and self.taken.space) then
    local opener = self.taken.space and "Enter" or next(self.taken) and words.say "hint_space"
    table.insert(
      list,
      opener and { opener, words.say "hint_chat" } or { words.say "hint_type", words.say "hint_to_chat" }
    )
  end
  table.insert(list, { "/help", words.say "hint_commands" })
  table.insert(list, { "^C", words.say "hint_quit" })
  if not self.is_microphone_open then table.insert(list, { "F2", words.say "microphone_hint_on" }) end
  return list
end

--- Draws the open microphone at the right of the top line, over whatever is there, so that no server can hide it.
--- The speakers' names go to its left, since the list of players may be too long to show them.
---@param self mw.View
---@param screen mw.Screen
---@param width integer
local function draw_voice(self, screen, width)
  local badge = not self.is_microphone_open and ""
    or (" ● %s "):format(words.say(self.is_voice_activated and "microphone_on_by_voice" or "microphone_on"))
  local x, names = math.max(0, width - canvas.width(badge)), {}
  for _, player in ipairs(screen.players) do
    if player.speaking and not player.me then names[#names + 1] = player.name end
  end
  local speakers = names[1] and (" ♪ %s "):format(table.concat(names, ", ")) or ""
  local room = math.min(canvas.width(speakers), x // 2)
  if room > 0 then canvas.put(x - room, 0, speakers, room, "green") end
  if badge ~= "" then canvas.put(x, 0, badge, width - x, "red", "rb") end
end

---@param self mw.View
---@param screen mw.Screen
---@param width integer
---@param height integer
local function draw_edges(self, screen, width, height)
  local x = 1 + canvas.put(1, 0, "☾ Moonwire", width - 2, "blue", "b")
  local offline, name = screen.phase == "closed", screen.server ~= "Moonwire" and screen.server
  local title = (offline and words.say "title_not_connected" .. "  " or "")
    .. (name and name .. "  " or "")
    .. self.title
  if screen.standby and screen.standby.state == "ready" then
    title = title .. "  " .. words.say("title_standby", { name = screen.standby.name })
  end
  canvas.put(x + 2, 0, title, width - x - 3, offline and "red" or "grey")
  local waiting = screen.panels[1] and waiting_text(screen)
  local status, style = waiting or prediction_text(screen), waiting and "yellow" or "grey"
  if status then canvas.put(math.max(x, width - 3 - canvas.width(status)), 0, "  " .. status, width - x, style) end

  draw_voice(self, screen, width)

  x = 1
  local list = hints(self)
  if self.is_microphone_open then
    table.insert(list, 1, { "F2", words.say "microphone_hint_off" })
    table.insert(
      list,
      2,
      { "F3", self.is_voice_activated and words.say "microphone_hint_all" or words.say "microphone_hint_voice" }
    )
  end
  for _, hint in ipairs(list) do
    if x + canvas.width(hint[1] .. " " .. hint[2]) >= width then break end
    x = x + canvas.put(x, height - 1, hint[1], width, "blue") + 1
    x = x + canvas.put(x, height - 1, hint[2], width, "grey") + 2
  end
end

--- Draws the toasts side by side on the top of the chat's frame, the newest on the right. A toast that is too long for
--- one line also covers some of the chat.
---@param self mw.View
---@param chat mw.Rect
local function draw_toasts(self, chat)
  local right = chat.width - 1
  for index = #self.toasts, 1, -1 do
    local toast = self.toasts[index]
    local lines = canvas.wrap(toast.text, chat.width - 4)
    local width = (lines[2] and chat.width - 4 or canvas.width(lines[1])) + 2
    if width >= right then return end
    for row = 1, math.min(#lines, 3) do
      local padded = " " .. lines[row] .. (" "):rep(width - 1 - canvas.width(lines[row]))
      canvas.put(
        right - width,
        chat.y - 1 + row,
        padded,
        width,
        toast.style or "cyan",
        index == #self.toasts and "rb" or "r"
      )
    end
    right = right - width - 1
  end
end

--- Gives each box its place and its lines, and returns the chat's place.
---@param self mw.View
---@param width integer
---@param height integer
---@return mw.Rect chat
local function arrange(self, width, height)
  local selected = self.selected
  self.frames = self.frames + 1
  if selected then self.focus_orders[selected.box] = self.frames end
  for _, box in ipairs(self.boxes) do
    box.focus_order = self.focus_orders[box.id]
    box.is_enlarged = selected and selected.box == box.id and selected.is_enlarged
    for _, widget in ipairs(box.widgets) do
      box.has_map = box.has_map or widget.kind == "map" or nil
    end
    function box.lines_at(box_width)
      if box.lines_width ~= box_width then
        box.lines, box.lines_width = widgets.lines(box.widgets, box_width - 4), box_width
      end
      return #box.lines
    end
  end
  local rects, chat = layout.arrange(width, height, self.boxes)
  for index, box in ipairs(self.boxes) do
    box.rect = rects[index]
    local excess = box.rect and box.has_map and #box.lines + 2 - box.rect.height or 0
    if excess > 0 then box.lines = widgets.lines(box.widgets, box.rect.width - 4, excess) end
  end
  return chat
end

---@param self mw.View
---@param screen mw.Screen
function view.draw(self, screen)
  local width, height = canvas.begin()
  self.boxes, self.keys = {}, screen.keys
  if width < layout.MIN_WIDTH or height < layout.MIN_HEIGHT then
    canvas.put(0, 0, words.say "screen_too_small", width)
    draw_voice(self, screen, width)
    return canvas.show()
  end
  self.boxes = gather_boxes(screen)
  local chat, cursor = arrange(self, width, height), nil
  self.chat_rect = chat
  focus.refresh(self)
  for _, box in ipairs(self.boxes) do
    cursor = box.rect and draw_box(self, box) or cursor
  end
  draw_chat(self, chat)
  draw_toasts(self, chat)
  draw_edges(self, screen, width, height)
  canvas.show(table.unpack(draw_input(self, chat, cursor) or {}))
end

return view
