--- `mw.ui`: a description of the screen. Functions in it stay here, and leave as numbers.
local callback = require "moonwire.api.callback"
local mod = require "moonwire.api.mod"
local sys = require "moonwire.sys"
local tasks = require "moonwire.api.tasks"
local text = require "moonwire.text"

local MAX_TEXT_BYTES, MAX_ITEMS = 2000, 2000

local ui = {}
mod.client.ui = ui

local panels = {} ---@type {title: string, fn: function}[]
local keys = {} ---@type {key: string, label: string, fn: function}[]
local actions = {} ---@type function[] those on the screen that was last described

---@param value any
---@param what string
---@return string?
local function optional_text(value, what)
  if not value then return nil end
  if type(value) ~= "number" then mod.expect(value, "string", what) end
  return text.cut(tostring(value), MAX_TEXT_BYTES)
end

---@param fn any
---@param what string
---@return integer?
local function action(fn, what)
  if not fn then return nil end
  mod.expect(fn, "function", what)
  actions[#actions + 1] = fn
  return #actions
end

function ui.panel(title, fn)
  mod.expect(title, "string", "a panel's title")
  mod.expect(fn, "function", "a panel's function")
  for _, panel in ipairs(panels) do
    if panel.title == title then text.fail('there already is a panel "%s"', title) end
  end
  panels[#panels + 1] = { title = title, fn = fn }
end

function ui.key(key, label, fn)
  if type(key) ~= "string" or utf8.len(key) ~= 1 then text.fail('mw.ui.key takes one character, not "%s"', key) end
  mod.expect(label, "string", "a key's label")
  mod.expect(fn, "function", "a key's function")
  for _, other in ipairs(keys) do
    if other.key == key then text.fail('the key "%s" is already bound', key) end
  end
  keys[#keys + 1] = { key = key, label = label, fn = fn }
end

function ui.text(value, style)
  return { kind = "text", text = optional_text(value, "the text") or "", style = optional_text(style, "the style") }
end

function ui.list(rows, options)
  mod.expect(rows, "table", "mw.ui.list's rows")
  if #rows > MAX_ITEMS then text.fail("a list has at most %d rows", MAX_ITEMS) end
  local described = {}
  for index, row in ipairs(rows) do
    if type(row) ~= "table" then row = { text = row } end
    described[index] = {
      text = optional_text(row.text, "a row's text") or "",
      note = optional_text(row.note, "a row's note"),
      detail = optional_text(row.detail, "a row's detail"),
      style = optional_text(row.style, "a row's style"),
      on_click = action(row.on_click, "on_click"),
    }
  end
  return { kind = "list", rows = described, on_reorder = action(options and options.on_reorder, "on_reorder") }
end

for _, kind in ipairs { "toast", "chat" } do
  ui[kind] = function(value, style)
    local line = ui.text(value, style)
    sys.defer(function() mod.node("show", kind, line.text, line.style) end)
  end
end

--- A panel's function returns a widget, a list of them, or nothing to hide the panel.
---@param fn function
---@return table[]?
local function draw(fn)
  local result = fn()
  if not result then return nil end
  local widgets = type(result) == "table" and not result.kind and result or { result }
  for _, widget in ipairs(widgets) do
    if type(widget) ~= "table" or not widget.kind then
      local defined = debug.getinfo(fn, "S")
      text.fail(
        "%s:%d: a panel returns widgets from mw.ui, not %s",
        defined.source:sub(2),
        defined.linedefined,
        sys.type(widget)
      )
    end
  end
  return (sys.decode(sys.encode("the panel", widgets)))
end

---@return mw.ModScreen
function mod.entries.screen()
  actions = {}
  local screen = { panels = {}, keys = {} }
  for _, panel in ipairs(panels) do
    local ok, widgets = callback.try(draw, panel.fn)
    if not ok then
      callback.report(('the panel "%s"'):format(panel.title), widgets)
      widgets = { ui.text(widgets:match "[^\n]*", "red") }
    end
    if widgets then table.insert(screen.panels, { title = panel.title, widgets = widgets }) end
  end
  for index, key in ipairs(keys) do
    screen.keys[index] = { key = key.key, label = key.label, action = action(key.fn, "") }
  end
  return screen
end

---@param number integer
---@param ... any
function mod.entries.action(number, ...)
  if actions[number] then tasks.start("a UI action", actions[number], nil, ...) end
end
