--- `mw.ui`: builds a plain-data description of the screen, which the terminal or a game draws. A function in it, such
--- as `on_click`, stays in this VM, and the description has its number.
local arguments = require "moonwire.sandbox.arguments"
local callback = require "moonwire.sandbox.callback"
local mod = require "moonwire.sandbox.mod"
local overruns = require "moonwire.sandbox.overruns"
local plain = require "moonwire.sys.plain"
local tasks = require "moonwire.sandbox.tasks"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local MAX_TEXT_BYTES, MAX_ITEMS = 2000, 2000

local check_keys, check_list = arguments.check_keys, arguments.check_list

local ui, builders = {}, {}

local panels = {} ---@type {title: string, fn: function}[]
local keys = {} ---@type {key: string, label: string, fn: function}[]
local actions = {} ---@type {fn: function, takes: "point"|integer|nil}[] those on the screen that was last described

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
---@param takes "point"|integer|nil its two arguments, if any: x and y, or two of this many rows
---@return integer?
local function action(fn, what, takes)
  if not fn then return nil end
  mod.expect(fn, "function", what)
  actions[#actions + 1] = { fn = fn, takes = takes }
  return #actions
end

local set_of = text.word_set
local SPAN, LIST = set_of "text style", set_of "on_reorder"
local ROW, GAUGE = set_of "text note detail spans style on_click", set_of "label value min max text style"
local MAP, ITEM, LINE =
  set_of "x y width height items lines on_click", set_of "x y glyph label style on_click", set_of "from to style"

---@param value any
---@param what string
---@return number
local function finite(value, what)
  mod.expect(value, "number", what)
  if value ~= value or math.abs(value) == math.huge then text.fail("%s must be finite", what) end
  return value + 0.0
end

function ui.panel(title, fn)
  mod.expect(title, "string", "a panel's title")
  mod.expect(fn, "function", "a panel's function")
  for _, panel in ipairs(panels) do
    if panel.title == title then text.fail('there already is a panel "%s"', title) end
  end
  transaction.assign(panels, #panels + 1, { title = title, fn = fn })
end

function ui.key(key, label, fn)
  if type(key) ~= "string" or utf8.len(key) ~= 1 then text.fail('mw.ui.key takes one character, not "%s"', key) end
  mod.expect(label, "string", "a key's label")
  mod.expect(fn, "function", "a key's function")
  for _, other in ipairs(keys) do
    if other.key == key then text.fail('the key "%s" is already bound', key) end
  end
  transaction.assign(keys, #keys + 1, { key = key, label = label, fn = fn })
end

function builders.text(value, style)
  return { kind = "text", text = optional_text(value, "the text") or "", style = optional_text(style, "the style") }
end

---@param spans table[]
---@return table[]
local function spans_of(spans)
  check_list(spans, "a row's spans")
  local described = {}
  for index, span in ipairs(spans) do
    check_keys(span, "a span", SPAN)
    described[index] = builders.text(span.text, span.style)
  end
  return described
end

function builders.list(rows, options)
  check_list(rows, "mw.ui.list's rows")
  if options ~= nil then check_keys(options, "mw.ui.list's table of options", LIST) end
  if #rows > MAX_ITEMS then text.fail("a list has at most %d rows", MAX_ITEMS) end
  local described = {}
  for index, row in ipairs(rows) do
    if type(row) ~= "table" then row = { text = row } end
    check_keys(row, "a row", ROW)
    described[index] = {
      text = optional_text(row.text, "a row's text") or "",
      note = optional_text(row.note, "a row's note"),
      detail = optional_text(row.detail, "a row's detail"),
      style = optional_text(row.style, "a row's style"),
      spans = row.spans and spans_of(row.spans),
      on_click = action(row.on_click, "on_click"),
    }
  end
  return { kind = "list", rows = described, on_reorder = action(options and options.on_reorder, "on_reorder", #rows) }
end

function builders.gauge(gauge)
  check_keys(gauge, "a gauge", GAUGE)
  local low, high = finite(gauge.min or 0, "a gauge's min"), finite(gauge.max or 1, "a gauge's max")
  if high <= low then error("a gauge's max must be above its min", 0) end
  return {
    kind = "gauge",
    label = optional_text(gauge.label, "a gauge's label") or "",
    value = finite(gauge.value, "a gauge's value"),
    min = low,
    max = high,
    text = optional_text(gauge.text, "a gauge's text") or ("%.4g"):format(gauge.value),
    style = optional_text(gauge.style, "a gauge's style"),
  }
end

---@param at any
---@param what string
---@return table
local function point(at, what)
  mod.expect(at, "table", what)
  return { x = finite(at.x, "the x of " .. what), y = finite(at.y, "the y of " .. what) }
end

function builders.map(map)
  check_keys(map, "a map", MAP)
  local described = point({ x = map.x or 0, y = map.y or 0 }, "a map")
  described.kind, described.items, described.lines = "map", {}, {}
  described.width, described.height = finite(map.width, "a map's width"), finite(map.height, "a map's height")
  described.on_click = action(map.on_click, "on_click", "point")
  if described.width <= 0 or described.height <= 0 then error("a map's width and height must be above 0", 0) end
  if #(map.items or {}) > MAX_ITEMS or #(map.lines or {}) > MAX_ITEMS then
    text.fail("a map has at most %d items and as many lines", MAX_ITEMS)
  end
  for index, item in ipairs(check_list(map.items or {}, "a map's items")) do
    check_keys(item, "a map's item", ITEM)
    local placed = point(item, "a map's item")
    placed.glyph, placed.label = optional_text(item.glyph, "a glyph") or "•", optional_text(item.label, "a label")
    placed.style, placed.on_click = optional_text(item.style, "a style"), action(item.on_click, "on_click")
    described.items[index] = placed
  end
  for index, line in ipairs(check_list(map.lines or {}, "a map's lines")) do
    check_keys(line, "a map's line", LINE)
    described.lines[index] = {
      from = point(line.from, "a line's start"),
      to = point(line.to, "a line's end"),
      style = optional_text(line.style, "a style"),
    }
  end
  return described
end

--- The mod gets an empty token for each widget, and the description stays here. So the mod cannot alter a description
--- after it has been checked.
local by_token = setmetatable({}, { __mode = "k" }) ---@type table<table, table>

for kind, builder in pairs(builders) do
  local build = arguments.strict("mw.ui." .. kind, builder)
  ui[kind] = function(...)
    local token = {}
    by_token[token] = build(...)
    return token
  end
end

for _, kind in ipairs { "toast", "chat" } do
  ui[kind] = function(value, style)
    local line = builders.text(value, style)
    mod.node "count_line"
    transaction.defer(function() mod.node("show", kind, line.text, line.style) end)
  end
end

--- A panel's function returns a widget, a list of them, or nothing to hide the panel.
---@param fn function
---@return table[]?
local function draw(fn)
  local result = fn()
  if not result then return nil end
  local widgets = type(result) == "table" and not by_token[result] and result or { result }
  for _, widget in ipairs(widgets) do
    if not by_token[widget] then
      text.fail("%s: a panel returns widgets from mw.ui, not %s", overruns.place_of(fn), plain.type(widget))
    end
  end
  local described = {}
  for index, widget in ipairs(widgets) do
    described[index] = by_token[widget]
  end
  return described
end

---@return mw.ModScreen
function mod.entries.screen()
  actions = {}
  local screen = { panels = {}, keys = {} }
  for _, panel in ipairs(panels) do
    local label = ('the panel "%s"'):format(panel.title)
    ---@type boolean, any
    local ok, widgets = true, { builders.text("Switched off: it kept running over its time budget.", "red") }
    if not overruns.is_off(panel.fn) then
      ok, widgets = callback.try(label, panel.fn, draw, panel.fn)
    end
    if not ok then
      callback.report(label, widgets)
      widgets = { builders.text(widgets:match "[^\n]*", "red") }
    end
    if widgets then table.insert(screen.panels, { title = panel.title, widgets = widgets }) end
  end
  for index, key in ipairs(keys) do
    screen.keys[index] = { key = key.key, label = key.label, action = action(key.fn, "") }
  end
  return screen
end

---@param value any
---@param takes "point"|integer
---@return number
local function check_argument(value, takes)
  if takes == "point" then return finite(value, "each coordinate of a click on a map") end
  local row = type(value) == "number" and math.tointeger(value)
  return row and row >= 1 and row <= takes and row or text.fail("a reorder takes two rows from 1 to %d", takes)
end

---@param number integer
---@return boolean found
function mod.entries.action(number, first, second)
  local found = actions[number]
  if not found then return false end
  local given = found.takes and { check_argument(first, found.takes), check_argument(second, found.takes) } or {}
  tasks.start("a UI action", found.fn, table.unpack(given))
  return true
end

return ui
