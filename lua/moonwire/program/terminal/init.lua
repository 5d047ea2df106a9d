--- The terminal front end: it takes over the terminal, reads input and redraws.
local HeldKeys = require "moonwire.program.terminal.held_keys"
local canvas = require "moonwire.program.terminal.canvas"
local events = require "moonwire.program.terminal.events"
local focus = require "moonwire.program.terminal.focus"
local keyboard = require "moonwire.program.terminal.keyboard"
local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local mouse = require "moonwire.program.terminal.mouse"
local uv = require "luv"
local view = require "moonwire.program.terminal.view"

local FRAME_MS, TOAST_MS, MAX_TOASTS, MAX_CHAT = 33, 4000, 3, 500

--- A mod that was just reloaded has not yet polled its keys, so a key stays the mods' for this long.
local TAKEN_MS = 1000

local LOG_STYLES = { info = "grey", warn = "yellow", error = "red" }

---@param list table[]
---@param most integer
---@param item table
local function append(list, most, item)
  list[#list + 1] = item
  if #list > most then table.remove(list, 1) end
end

--- Adds a notice to the chat or the toasts. The screen covers the terminal, so the log lines that an author or a host
--- needs are shown in the chat.
---@param state mw.View
---@param notice mw.Notice
local function take_notice(state, notice)
  if notice.type == "chat" then
    append(state.chat, MAX_CHAT, { text = notice.text, style = notice.style })
  elseif notice.type == "link" then
    append(state.chat, MAX_CHAT, { text = notice.text, style = "yellow" })
  elseif notice.type == "toast" then
    local last = state.toasts[#state.toasts]
    if last and last.text == notice.text then table.remove(state.toasts) end
    append(state.toasts, MAX_TOASTS, { text = notice.text, style = notice.style, ends_ms = uv.now() + TOAST_MS })
  elseif notice.type == "log" or notice.type == "print" then
    local has_log = uv.guess_handle(2) ~= "tty"
    if has_log then log.write(notice) end
    if notice.level ~= "info" or notice.type == "print" or notice.shown or (notice.trace and not has_log) then
      append(
        state.chat,
        MAX_CHAT,
        { text = (notice.mod and notice.mod .. ": " or "") .. notice.text, style = LOG_STYLES[notice.level] }
      )
    end
  end
end

--- Passes an event on. Whatever starts the player typing also releases their keys, before any mod runs again.
---@param state mw.View
---@param event mw.TerminalEvent
local function take_event(state, event)
  if event.kind == "blur" then
    state.pointer, state.drag = nil, nil
  end
  local take = event.kind == "mouse" and mouse.take or keyboard[event.kind]
  take(state, event)
  if state.held.held[1] and focus.editor(state) then state.held:release_all() end
end

--- Notes which keys the mods use. The terminal leaves those to them.
---@param state mw.View
---@param screen mw.Screen
local function update_taken(state, screen)
  for key, seen_ms in pairs(state.taken) do
    if uv.now() - seen_ms > TAKEN_MS then state.taken[key] = nil end
  end
  for _, list in ipairs { screen.keys, screen.polled } do
    for _, item in ipairs(list) do
      state.taken[item.key == " " and "space" or item.key] = uv.now()
    end
  end
end

---@param session mw.PlaySession
---@return mw.FrontEnd
return function(session)
  ---@type mw.View
  local state = {
    session = session,
    title = session.title,
    held = HeldKeys.new(session),
    frames = 0,
    boxes = {},
    keys = {},
    taken = {},
    scroll = {},
    focus_orders = {},
    drafts = {},
    chat = {},
    toasts = {},
  }
  canvas.open()
  events.ask_for_releases()

  local function frame()
    for event in events.next do
      take_event(state, event)
    end
    state.held:expire()
    while state.toasts[1] and state.toasts[1].ends_ms <= uv.now() do
      table.remove(state.toasts, 1)
    end
    state.title, state.has_chat = session.title, session.node:call "has_chat"
    state.is_microphone_open, state.is_voice_activated = session.voice.source ~= nil, session.voice.is_activated
    local screen = session.node:call "screen"
    update_taken(state, screen)
    view.draw(state, screen)
    mouse.report(state)
  end
  local timer, hangup, resumption = uv.new_timer(), uv.new_signal(), uv.new_signal()
  timer:start(0, FRAME_MS, loop.guard(frame))
  hangup:start("sighup", loop.guard(function() loop.stop(0) end))
  resumption:start(
    "sigcont",
    loop.guard(function()
      session.voice:resume()
      take_event(state, { kind = "blur" })
    end)
  )
  local function close()
    resumption:close()
    timer:close()
    canvas.close()
  end

  return { close = close, notice = function(notice) take_notice(state, notice) end }
end
