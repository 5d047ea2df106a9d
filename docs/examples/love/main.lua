--- A graphical client for any Moonwire server: love docs/examples/love [ADDRESS [NAME]]
--- The player's key, the servers' keys and the mod cache are in LÖVE's save folder.
local chat = require "chat"
local moonwire = require "moonwire"
local paint = require "paint"
local panels = require "panels"
local typing = require "typing"
local voice = require "voice"

local GAP, BAR, SIDE_WIDTH, CHAT_HEIGHT, GOODBYE_S = 8, 30, 380, 142, 0.6
local ARROWS = { up = true, down = true, left = true, right = true }
local LOG_STYLES = { info = "grey", warn = "yellow", error = "red" }

local client, address, name, screen, pressed, is_button_down
local held = {} ---@type table<string, string> the name that mods have for each key that is down, by its scancode
local last_scancode ---@type string? the key that was just pressed, whose character comes in the next event
local main, side = { scroll = 0 }, { scroll = 0 }

---@return string path of the file with this server's key
local function key_file() return "server-" .. address:lower():gsub("[^%w.-]", "_") .. ".key" end

--- The first line of each file names its format.
---@param path string
---@return string?
local function read_key(path)
  local contents = love.filesystem.read(path)
  return contents
    and (contents:match "moonwire%-key 1%s+(%x+)" or error(path .. " is damaged, or from a newer version", 0))
end

---@param path string
---@param key string
local function write_key(path, key) assert(love.filesystem.write(path, "moonwire-key 1\n" .. key .. "\n")) end

local function connect()
  if not read_key "player.key" then write_key("player.key", moonwire.new_secret()) end
  love.filesystem.createDirectory "cache"
  client = moonwire.join {
    address = address,
    name = name or os.getenv "USER" or os.getenv "USERNAME",
    any_name = not name,
    password = os.getenv "MOONWIRE_PASSWORD",
    secret = read_key "player.key",
    server_key = read_key(key_file()),
    cache = love.filesystem.getSaveDirectory() .. "/cache",
    database = love.filesystem.getSaveDirectory() .. "/store.db",
  }
  screen = client:screen()
end

function love.load(arguments)
  address, name = arguments[1] or "127.0.0.1", arguments[2]
  address = address:find ":" and address or address .. ":27650"
  love.keyboard.setKeyRepeat(true)
  connect()
end

---@param event table
local function on_event(event)
  if event.type == "connected" then write_key(key_file(), event.key) end
  if event.type == "chat" or event.type == "print" then chat.add(event.text, event.style) end
  if event.type == "toast" then chat.toast(event.text, event.style) end
  if event.type == "log" then chat.add(event.text, LOG_STYLES[event.level]) end
  if event.type == "speaking" and not event.me then voice.start_hearing(client) end
  if event.type ~= "closed" then return end
  local advice = event.reason == "key"
    and (" If its operator confirms that, delete %s/%s."):format(love.filesystem.getSaveDirectory(), key_file())
  chat.add(event.text .. (advice or "") .. " F5 joins again.", "red")
end

local function report_pointer()
  local x, y = love.mouse.getPosition()
  local map = love.window.hasMouseFocus() and paint.spot_at(x, y, "locate")
  if not map then return client:pointer(nil) end
  x, y = map.locate(x, y)
  client:pointer(map.map_panel, x, y, is_button_down)
end

function love.update()
  report_pointer()
  client:update(love.timer.getTime())
  for event in client.poll, client do
    on_event(event)
  end
  voice.update(client)
  screen = client:screen()
end

---@return string
local function status()
  if screen.progress then
    return ("downloading mods: %d%%"):format(100 * screen.progress.received / screen.progress.size)
  end
  return screen.phase == "playing" and address or screen.phase == "closed" and "not connected" or screen.phase .. "…"
end

--- Panels with a map get the large column; if there is none, the first panel does.
---@return table[] large
---@return table[] small
local function arrange()
  local large, small, rows = {}, {}, {}
  for _, panel in ipairs(screen.panels) do
    table.insert(panels.has_map(panel) and large or small, panel)
  end
  large[1] = large[1] or table.remove(small, 1)
  for index, player in ipairs(screen.players) do
    rows[index] = {
      text = (player.speaking and "♪ " or "") .. player.name,
      note = player.muted and "muted" or player.ping .. " ms",
      style = player.speaking and "green" or player.me and "bold",
    }
  end
  small[#small + 1] = { title = ("Players (%d)"):format(#rows), widgets = { { kind = "list", rows = rows } } }
  return large, small
end

function love.draw()
  local width, height = love.graphics.getDimensions()
  paint.spots = {}
  paint.font(14)
  paint.box("page", 1, -GAP, -GAP, width + 2 * GAP, height + 2 * GAP)
  local x = 2 * GAP + paint.text("☾ " .. (screen.server or "Moonwire"), 2 * GAP, 4, "blue", width / 2)
  paint.text(status(), x + 2 * GAP, 4, screen.phase == "closed" and "red" or "grey")

  local is_open = voice.is_microphone_open()
  paint.text(is_open and "● Microphone on" or "Hold F2 to talk", width - 150, 4, is_open and "red" or "grey")

  side.x, side.y, side.width, side.height = width - GAP - SIDE_WIDTH, BAR, SIDE_WIDTH, height - 2 * BAR
  main.x, main.y, main.width, main.height = GAP, BAR, side.x - 2 * GAP, side.height - CHAT_HEIGHT - GAP
  local large, small = arrange()
  panels.draw(large, main)
  panels.draw(small, side)
  local is_field_hidden = typing.target and typing.target ~= typing.CHAT
  for _, spot in ipairs(paint.spots) do
    is_field_hidden = is_field_hidden and spot.field ~= typing.target.id
  end
  chat.draw(GAP, BAR + main.height + GAP, main.width, CHAT_HEIGHT, is_field_hidden)

  x = 2 * GAP
  for index, key in ipairs(screen.keys) do
    x = x + paint.text(key.key, x, height - BAR + 4, "bold") + 5
    local shares_label = screen.keys[index + 1] and screen.keys[index + 1].label == key.label
    if not shares_label then x = x + paint.text(key.label, x, height - BAR + 4, "grey") + 2 * GAP end
  end
end

---@param key string a character, or the name of an arrow
local function hold(key)
  if last_scancode and client:key(key, true) then held[last_scancode] = key end
  last_scancode = nil
end

function love.textinput(text)
  if text == "/" and not typing.target then typing.start(client, typing.CHAT) end
  if typing.target then return typing.drafts[typing.target.id]:insert(text, typing.target.max_bytes) end
  hold(text)
  for _, key in ipairs(screen.keys) do
    if key.key == text then return client:act(key.slot, key.action) end
  end
end

local function press_enter()
  if not typing.target then return typing.start(client, typing.CHAT) end
  if typing.target ~= typing.CHAT then return typing.submit(client, screen) end
  local line = typing.drafts.chat:text()
  typing.stop()
  if line == "/quit" then return love.event.quit() end
  client:say(line)
end

function love.keypressed(key, scancode, is_repeat)
  last_scancode = not is_repeat and scancode or nil
  if key == "f12" then love.graphics.captureScreenshot "screenshot.png" end
  if key == "f5" and screen.phase == "closed" then connect() end
  if key == "f2" and not is_repeat then voice.open_microphone(client) end
  if key == "escape" then typing.stop() end
  if (key == "return" or key == "kpenter") and not is_repeat then press_enter() end
  if key == "tab" and typing.target ~= typing.CHAT then
    local fields, place = typing.fields(screen)
    if fields[1] then typing.start(client, fields[(place or 0) % #fields + 1]) end
  end
  if typing.target then return typing.drafts[typing.target.id]:press(key, typing.target.max_bytes) end
  if ARROWS[key] then hold(key) end
end

--- LÖVE also reports a release when the window loses the focus, so the microphone is never left open.
function love.keyreleased(key, scancode)
  if key == "f2" then voice.close_microphone(client) end
  if held[scancode] then client:key(held[scancode], false) end
  held[scancode] = nil
end

function love.focus(has_focus)
  if has_focus then return end
  is_button_down = false
  client:key(nil)
end

function love.mousepressed(x, y, button)
  if button ~= 1 then return end
  if typing.target ~= typing.CHAT then typing.stop() end
  is_button_down, pressed = true, paint.spot_at(x, y, "row") or paint.spot_at(x, y, "click")
  report_pointer()
  if pressed and not pressed.row then pressed.click(client, x, y) end
end

--- A row is clicked if the button comes up on it, and reordered if that is on another row of its list.
function love.mousereleased(x, y, button)
  if button ~= 1 then return end
  is_button_down = false
  local spot = pressed and pressed.row and paint.spot_at(x, y, "row")
  if not spot or spot.panel ~= pressed.panel then return end
  if spot.row == pressed.row and spot.click then spot.click(client) end
  if spot.row ~= pressed.row and spot.drop then spot.drop(client, pressed.row) end
  pressed = nil
end

function love.wheelmoved(_, lines)
  local x, y = love.mouse.getPosition()
  local spot = paint.spot_at(x, y, "scrolls")
  if spot then spot.scrolls.scroll = spot.scrolls.scroll - lines * 2 * paint.LINE end
end

function love.quit()
  local deadline = love.timer.getTime() + GOODBYE_S
  if client then client:stop() end
  while client and client:is_connected() and love.timer.getTime() < deadline do
    client:update(love.timer.getTime())
    love.timer.sleep(0.01)
  end
end
