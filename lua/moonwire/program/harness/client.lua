--- A player in a spec: a real client node, driven as a person would drive it.
local keys = require "moonwire.shared.keys"
local proxy = require "moonwire.program.harness.proxy"
local text = require "moonwire.text"
local voice = require "moonwire.program.harness.voice"

---@class mw.test.Client: mw.test.Member
---@field name string
---@field chat {text: string, style: string?}[]
---@field toasts {text: string, style: string?}[]
---@field answers mw.Notice[] to `ask` and `post`, in order, each with `reply` or `denial`
---@field traffic string[] the voice packets that arrived, decrypted; with the option `tap`, all others too
---@field frames table<integer, integer> the voice frames since the last `heard`, by the speaker's id
---@field secret string its key
---@field ready boolean?
---@field asked integer how many requests it has sent
local Client = {}
Client.__index = Client

---@param name string
---@param node mw.CoreNode
---@param world mw.test.World
---@return mw.test.Client
function Client.new(name, node, world)
  local self = { name = name, node = node, world = world, asked = 0, frames = {} }
  self.log, self.chat, self.toasts, self.answers, self.traffic = {}, {}, {}, {}, {}
  return setmetatable(self, Client)
end

--- Records a notice where a spec can read it.
---@param notice mw.Notice
function Client:take(notice)
  if notice.type == "chat" or notice.type == "toast" then
    table.insert(notice.type == "chat" and self.chat or self.toasts, { text = notice.text, style = notice.style })
  end
  if notice.type == "answer" then self.answers[notice.token] = notice end
  if notice.type == "traffic" then table.insert(self.traffic, notice.text) end
  if notice.type == "traffic" and notice.channel == voice.CHANNEL then voice.count(notice.text, self.frames) end
  if notice.type == "ready" then self.ready = true end
  if notice.type == "closed" then self.closed = { reason = notice.reason, text = notice.text } end
end

---@param self mw.test.Client
---@param name string
---@param fields table?
---@param down boolean?
---@return integer? number
local function send(self, name, fields, down)
  if not proxy.call(self.node, "request", self.asked + 1, name, fields, down) then return nil end
  self.asked = self.asked + 1
  return self.asked
end

---@param self mw.test.Client
---@param name string
---@param number integer?
local function await(self, name, number)
  if not number then text.fail('"%s" is an input, which is not answered; use post', name) end
  self.world:wait_for(('the answer to "%s"'):format(name), function() return self.answers[number] end)
  return self.answers[number].reply, self.answers[number].denial
end

--- Sends a request or an input, and lets no time pass.
---@param name string
---@param fields table?
---@return integer? number a request's place in `answers`
function Client:post(name, fields) return send(self, name, fields) end

--- Presses or releases, and waits until the server has dealt with it.
---@param name string
---@param fields table?
---@param down boolean
---@return true? granted
---@return mw.Denial? denial
function Client:hold(name, fields, down) return await(self, name, send(self, name, fields, down or false)) end

---@param name string
---@param fields table?
---@return any reply
---@return mw.Denial? denial
function Client:ask(name, fields) return await(self, name, send(self, name, fields)) end

--- Types chat or a /command.
---@param line string
---@return string? text the last chat line that this player got meanwhile
function Client:say(line)
  local before = #self.chat
  self.node:call "key"
  self.node:call("line", line)
  self.world:settle(2)
  return #self.chat > before and self.chat[#self.chat].text or nil
end

---@param type string
---@param key string|integer
function Client:entity(type, key) return proxy.call(self.node, "entity", type, key) end

---@param type string
---@param filter table?
---@return table[]
function Client:entities(type, filter) return proxy.call(self.node, "query", "all", type, filter) end

--- These take a type's name, and then what that type's own method takes. The server has them too.
Client.QUERIES = { "count", "first", "top", "bottom", "rank", "near" }
for _, name in ipairs(Client.QUERIES) do
  Client[name] = function(self, type, ...) return proxy.call(self.node, "query", name, type, ...) end
end

--- The room that a player or an entity is in, as far as this node knows.
---@param subject table a client stands for its player
---@return table? room
function Client:room(subject) return proxy.call(self.node, "room_of", Client.subject_of(subject)) end

---@param subject any
---@return table view of a player or an entity
function Client.subject_of(subject)
  if getmetatable(subject) == Client then return subject:me() end
  if not proxy.is_view(subject) then text.fail("expected a client, a player or an entity, not %s", type(subject)) end
  return subject
end

--- This node's own number for an entity, from mw.bind.
---@param entity table
---@return integer?
function Client:local_id(entity) return proxy.call(self.node, "local_id", entity) end

---@param entity table
---@return number?
function Client:sampled(entity) return proxy.call(self.node, "sampled", entity) end

--- What this client draws, as mw.smooth gives it.
---@param entity table
---@param field string
---@return any
function Client:smooth(entity, field) return proxy.call(self.node, "smooth", entity, field) end

--- How often the server's state has shown this client's predictions to be wrong.
---@return integer
function Client:corrections() return self.node:call "corrections" end

---@return table player as this client knows them
function Client:me() return proxy.call(self.node, "me") end

---@param self mw.test.Client
---@param title string
---@return table[] rows
local function require_panel(self, title)
  local rows, titles = self:panel(title), {}
  if rows then return rows end
  for _, panel in ipairs(self.node:call("screen").panels) do
    titles[panel.title] = true
  end
  return text.fail('there is no panel "%s"; there are: %s', title, text.choices(titles))
end

--- A panel's lines: its lists' rows, and its other widgets.
---@param title string
---@return table[]? rows nil if there is no such panel just now
function Client:panel(title)
  local screen = self.node:call "screen"
  self.world:deliver_notices()
  for _, panel in ipairs(screen.panels) do
    local rows = {}
    for _, widget in ipairs(panel.title == title and panel.widgets or {}) do
      for index, row in ipairs(widget.rows or { widget }) do
        rows[#rows + 1] =
          setmetatable(row, { __index = { slot = panel.slot, index = index, on_reorder = widget.on_reorder } })
      end
    end
    if panel.title == title then return rows end
  end
end

---@param rows table[]
---@param title string
---@param wanted string
---@return table
local function find_row(rows, title, wanted)
  local texts, partial = {}, nil
  for index, row in ipairs(rows) do
    texts[index] = row.text or row.label or ""
    if texts[index] == wanted then return row end
    partial = partial or texts[index]:find(wanted, 1, true) and row
  end
  return partial or text.fail('the panel "%s" has no row "%s"; it has: %s', title, wanted, table.concat(texts, " | "))
end

--- The row or button with this text or the field with this label, or else the first that contains it.
---@param title string
---@param wanted string
---@return table
function Client:row(title, wanted) return find_row(require_panel(self, title), title, wanted) end

---@param self mw.test.Client
---@param slot integer
---@param action integer?
---@param ... any
local function act(self, slot, action, ...)
  if action then self.node:call("action", slot, action, ...) end
  self.world:settle(1)
end

---@param title string
---@param wanted string
function Client:click(title, wanted)
  local rows, clickable = require_panel(self, title), {}
  local row = find_row(rows, title, wanted)
  for _, other in ipairs(rows or {}) do
    clickable[#clickable + 1] = other.on_click and other.text and other.text:find(wanted, 1, true) and other or nil
  end
  -- A heading or a field may have the same words as the button that is meant.
  if row.kind and row.kind ~= "button" and clickable[1] then row = find_row(clickable, title, wanted) end
  act(self, row.slot, row.on_click)
end

---@param title string
---@param from string
---@param to string
function Client:drag(title, from, to)
  local rows = require_panel(self, title)
  local source = find_row(rows, title, from)
  act(self, source.slot, source.on_reorder, source.index, find_row(rows, title, to).index)
end

--- Clicks a map: on the item with this label, or else at these coordinates.
---@param title string
---@param label_or_x string|number
---@param y number?
function Client:click_map(title, label_or_x, y)
  for _, map in ipairs(require_panel(self, title)) do
    if map.kind == "map" and y then return act(self, map.slot, map.on_click, label_or_x, y) end
    for _, item in ipairs(map.items or {}) do
      if item.label == label_or_x then return act(self, map.slot, item.on_click) end
    end
  end
  text.fail('the panel "%s" has no map with "%s" on it', title, label_or_x)
end

---@param char string
function Client:key(char)
  for _, key in ipairs(self.node:call("screen").keys) do
    if key.key == char then return act(self, key.slot, key.action) end
  end
  text.fail('no mod has bound the key "%s"', char)
end

--- Types a text into the field with this label, in place of its value, and presses Enter. As in the terminal, typing
--- releases the keys that were held.
---@param title string
---@param label string
---@param line string
function Client:submit(title, label, line)
  local fields, labels = {}, {}
  for _, widget in ipairs(require_panel(self, title)) do
    if widget.kind == "input" then
      fields[#fields + 1], labels[widget.label] = widget, true
    end
  end
  local ok, field = pcall(find_row, fields, title, label)
  if not ok then text.fail('the panel "%s" has no field "%s"%s', title, label, text.instead(label, labels)) end
  self.node:call "key"
  act(self, field.slot, field.on_submit, line)
end

--- Holds a key until `key_up`. If a mod has bound it with `mw.ui.key`, that function runs once.
---@param key string
function Client:key_down(key)
  local name = keys.name(key)
  self.node:call("key", name, true)
  for _, bound in ipairs(self.node:call("screen").keys) do
    if bound.key == (key == "space" and " " or key) then return act(self, bound.slot, bound.action) end
  end
  self.world:settle(1)
end

---@param key string
function Client:key_up(key)
  self.node:call("key", keys.name(key), false)
  self.world:settle(1)
end

--- Puts the pointer on a panel's map, or without arguments takes it away.
---@param title string?
---@param x number?
---@param y number?
---@param pressed boolean?
function Client:point(title, x, y, pressed)
  local map
  for _, widget in ipairs(title and self:panel(title) or {}) do
    map = map or widget.kind == "map" and widget
  end
  if title and not map then text.fail('there is no panel "%s" with a map', title) end
  if map and not (x and y and x >= map.x and x <= map.x + map.width and y >= map.y and y <= map.y + map.height) then
    text.fail('%s, %s is not on the map of "%s"', x, y, title)
  end
  self.node:call("pointer", map and map.slot, title, x, y, pressed)
  self.world:settle(1)
end

Client.speak = voice.speak

--- Counts the voice frames that this client was sent since the last call.
---@return table<string, integer> counts by the speaker's name, or by "#id" if this client does not know them
function Client:heard()
  local counts = {}
  for id, count in pairs(self.frames) do
    local player = proxy.call(self.node, "player", id)
    counts[player and player.name or "#" .. id] = count
  end
  self.frames = {}
  return counts
end

function Client:leave()
  self.node:call "stop"
  self.world:settle(1)
end

return Client
