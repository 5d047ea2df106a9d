--- The screens that come before a game: a list to pick from, and a prompt to type at.
local Editor = require "moonwire.program.terminal.editor"
local canvas = require "moonwire.program.terminal.canvas"
local events = require "moonwire.program.terminal.events"
local loop = require "moonwire.program.base.loop"
local uv = require "luv"
local words = require "moonwire.program.base.words"

local FRAME_MS, MAX_LINE_BYTES = 33, 1000

local menu = {}

---@class mw.MenuRow
---@field text string
---@field note string?
---@field id string? it can be chosen, and keeps the selection while the rows change
---@field style string?
---@field value any
---@field typed integer? in place of a choice: the first letter of what the player types or pastes

--- Draws frames until `on_input` returns something, which this then returns. A signal gives nil.
---@param title string
---@param hint string
---@param draw fun(rect: mw.Rect): integer? x of the cursor
---@param on_input fun(event: mw.TerminalEvent): any
---@return any
local function run(title, hint, draw, on_input)
  local timer, result = uv.new_timer(), nil
  local function frame()
    for event in events.next do
      result = on_input(event)
      if result ~= nil then return end
    end
    local width, height = canvas.begin()
    local rect = { x = 0, y = 1, width = math.max(width, 8), height = math.max(height - 2, 3) }
    canvas.put(1, 0, "☾ Moonwire", width - 2, "blue", "b")
    canvas.put(1, height - 1, hint, width - 2, "grey")
    canvas.box(rect, title, true)
    canvas.show(draw(rect), rect.y + 1)
  end
  timer:start(
    0,
    FRAME_MS,
    loop.guard(function()
      if result == nil then frame() end
    end)
  )
  loop.run_until(function() return result ~= nil end)
  timer:close()
  return result
end

--- Lets the player pick a row. The list may change meanwhile; until the player moves the selection, it stays on the
--- first row that can be chosen.
---@param title string
---@param list fun(): mw.MenuRow[] asked at each frame
---@param refresh fun()? with it, the player can also type
---@return mw.MenuRow|false|nil row false for Escape
function menu.pick(title, list, refresh)
  local rows, choices, place, top = {}, {}, 1, 0 ---@type mw.MenuRow[], integer[], integer, integer
  local chosen_id
  local function draw(rect)
    rows, choices, place = list(), {}, 1
    for number, row in ipairs(rows) do
      choices[#choices + 1] = row.id and number
      if row.id and row.id == chosen_id then place = #choices end
    end
    top = math.max(0, (choices[place] or 0) - rect.height + 2)
    for number = top + 1, math.min(#rows, top + rect.height - 2) do
      local row, y, width = rows[number], rect.y + number - top, rect.width - 4
      local note, attributes = row.note and "  " .. row.note or "", number == choices[place] and "r" or nil
      local note_width = math.min(canvas.width(note), width * 2 // 3)
      canvas.put(2, y, (" "):rep(width), width, nil, attributes)
      canvas.put(2, y, row.text, width - note_width, row.style, attributes)
      canvas.put(2 + width - note_width, y, note, note_width, not attributes and "grey" or nil, attributes)
    end
  end
  local hint = words.say(refresh and "menu_keys_servers" or "menu_keys")
  return run(title, hint, draw, function(event)
    local what = event.name
    local step = ({ KEY_UP = -1, KEY_DOWN = 1, TAB = 1 })[what]
    if step and choices[1] then
      place = (place + step - 1) % #choices + 1
      chosen_id = rows[choices[place]].id
    end
    if refresh and what == "REFRESH" then refresh() end
    if refresh and event.char and event.char ~= " " then return { text = "", typed = utf8.codepoint(event.char) } end
    if what == "ESC" then return false end
    local row = what == "release" and rows[event.y - 1 + top] or what == "KEY_ENTER" and rows[choices[place]]
    return row and row.id and row or nil
  end)
end

---@param title string
---@param check fun(line: string): string? what is wrong with it
---@param more {is_secret: boolean?, start: integer?, remark: string?}
---@return string|false|nil line false for Escape
function menu.ask(title, check, more)
  local editor = Editor.new(more.start and utf8.char(more.start) or "", MAX_LINE_BYTES)
  local problem, is_secret = more.remark, more.is_secret
  local function draw(rect)
    for number, line in ipairs(problem and canvas.wrap(problem, rect.width - 4) or {}) do
      canvas.put(2, rect.y + 2 + number, line, rect.width - 4, "red")
    end
    canvas.put(2, rect.y + 1, "›", 1, "blue", "b")
    local shown = editor
    if is_secret then
      shown = Editor.new(("•"):rep(utf8.len(editor.text) or 0), 0)
      shown.cursor = #"•" * utf8.len(editor.text, 1, editor.cursor)
    end
    return shown:draw(4, rect.y + 1, rect.width - 6)
  end
  return run(title, words.say "menu_keys_prompt", draw, function(event)
    editor:take(event)
    if event.name == "ESC" then return false end
    if event.name ~= "KEY_ENTER" then return nil end
    problem = check(editor.text)
    return not problem and editor.text or nil
  end)
end

return menu
