--- A player in a spec: a real client node, driven as a person would drive it.
local proxy = require "moonwire.test.proxy"
local text = require "moonwire.text"

---@class mw.test.Client: mw.test.Member
---@field name string
---@field chat {text: string, style: string?}[]
---@field toasts {text: string, style: string?}[]
---@field answers mw.Notice[] to `ask` and `post`, in order, each with `reply` or `denial`
---@field ready boolean?
---@field asked integer
local Client = {}
Client.__index = Client

---@param notice mw.Notice
function Client:take(notice)
  if notice.type == "chat" or notice.type == "toast" then
    table.insert(notice.type == "chat" and self.chat or self.toasts, { text = notice.text, style = notice.style })
  end
  if notice.type == "answer" then self.answers[notice.token] = notice end
  if notice.type == "ready" then self.ready = true end
  if notice.type == "closed" then self.closed = { reason = notice.reason, text = notice.text } end
end

--- Sends a request, and lets no time pass.
---@param name string
---@param fields table?
---@return integer number its place in `answers`
function Client:post(name, fields)
  proxy.call(self.node, "request", self.asked + 1, name, fields)
  self.asked = self.asked + 1
  return self.asked
end

---@param name string
---@param fields table?
---@return any reply
---@return mw.Denial? denial
function Client:ask(name, fields)
  local number = self:post(name, fields)
  self.world:wait_for(('the answer to "%s"'):format(name), function() return self.answers[number] end)
  return self.answers[number].reply, self.answers[number].denial
end

--- Types chat or a /command.
---@param line string
---@return string? text the last chat line that this player got meanwhile
function Client:say(line)
  local before = #self.chat
  self.node:call("line", line)
  self.world:settle(2)
  return #self.chat > before and self.chat[#self.chat].text or nil
end

---@param type string
---@param key string|integer
function Client:entity(type, key) return proxy.call(self.node, "entity", type, key) end

---@param type string
---@return table[]
function Client:entities(type) return proxy.call(self.node, "entities", type) end

---@return table player as this client knows them
function Client:me() return proxy.call(self.node, "me") end

--- A panel's lines: its lists' rows, and its other widgets.
---@param title string
---@return table[]? rows nil if there is no such panel just now
function Client:panel(title)
  local screen = self.node:call "screen"
  self.world:listen()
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

---@param rows table[]?
---@param title string
---@param wanted string
---@return table
local function find_row(rows, title, wanted)
  local texts, partial = {}, nil
  for index, row in ipairs(rows or text.fail('there is no panel "%s"', title)) do
    if row.text == wanted then return row end
    texts[index], partial = row.text or "", partial or (row.text or ""):find(wanted, 1, true) and row
  end
  return partial or text.fail('the panel "%s" has no row "%s"; it has: %s', title, wanted, table.concat(texts, " | "))
end

--- The row with this text, or else the first that contains it.
---@param title string
---@param wanted string
---@return table
function Client:row(title, wanted) return find_row(self:panel(title), title, wanted) end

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
  local row = self:row(title, wanted)
  act(self, row.slot, row.on_click)
end

---@param title string
---@param from string
---@param to string
function Client:drag(title, from, to)
  local rows = self:panel(title)
  local source = find_row(rows, title, from)
  act(self, source.slot, source.on_reorder, source.index, find_row(rows, title, to).index)
end

---@param char string
function Client:key(char)
  for _, key in ipairs(self.node:call("screen").keys) do
    if key.key == char then return act(self, key.slot, key.action) end
  end
  text.fail('no mod has bound the key "%s"', char)
end

function Client:leave()
  self.node:call "stop"
  self.world:settle(1)
end

return Client
