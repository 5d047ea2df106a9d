--- `mw.ui`: builds a plain-data description of the screen, which the terminal or a game draws. A function in it, such
--- as `on_click`, stays in this VM, and the description has its number.
local arguments = require "moonwire.sandbox.arguments"
local callback = require "moonwire.sandbox.callback"
local mod = require "moonwire.sandbox.mod"
local overruns = require "moonwire.sandbox.overruns"
local phrase = require "moonwire.shared.phrase"
local phrases = require "moonwire.sandbox.phrases"
local plain = require "moonwire.sys.plain"
local polled_keys = require "moonwire.sandbox.polled_keys"
local tasks = require "moonwire.sandbox.tasks"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local MAX_ITEMS, MAX_FIELD_BYTES = 2000, 1000

--- Titles are compared in the mod's default language, so that no translation makes two of them clash.
local NO_LANGUAGE = "und"

local check_keys, check_list = arguments.check_keys, arguments.check_list

local ui, builders = {}, {}

local panels = {} ---@type {name: string, title: mw.Text, fn: function}[]
local keys = {} ---@type {key: string, label: mw.Text, fn: function}[]
local actions = {} ---@type {fn: function, check: function?}[] those on the screen that was last described

---@param value any
---@param what string
---@return string?
local function optional_text(value, what)
  if not value then return nil end
  if type(value) == "number" then return tostring(value) end
  phrases.expect(value, what)
  return phrases.render(value)
end

---@param fn any
---@param what string
---@param check (fun(first: any, second: any): ...)? checks what the front end passes, and returns `fn`'s arguments
---@return integer?
local function action(fn, what, check)
  if not fn then return nil end
  mod.expect(fn, "function", what)
  actions[#actions + 1] = { fn = fn, check = check }
  return #actions
end

local set_of = text.word_set
local SPAN, LIST = set_of "text style", set_of "on_reorder"
local ROW, GAUGE = set_of "text note detail spans style on_click", set_of "label value min max text style"
local MAP, ITEM, LINE =
  set_of "x y width height items lines on_click", set_of "x y glyph label style on_click", set_of "from to style"
local INPUT, BUTTON = set_of "label value on_submit max_bytes id", set_of "text style on_click"

---@param value any
---@param what string
---@return number
local function finite(value, what)
  mod.expect(value, "number", what)
  if value ~= value or math.abs(value) == math.huge then text.fail("%s must be finite", what) end
  return value + 0.0
end

---@param x any
---@param y any
---@return number x
---@return number y
local function check_click(x, y)
  return finite(x, "each coordinate of a click on a map"), finite(y, "each coordinate of a click on a map")
end

---@param value any
---@param count integer
---@return integer
local function check_row(value, count)
  local row = type(value) == "number" and math.tointeger(value)
  return row and row >= 1 and row <= count and row or text.fail("a reorder takes two rows from 1 to %d", count)
end

---@param line any
---@param max_bytes integer
---@return string
local function check_submitted(line, max_bytes)
  mod.expect(line, "string", "a field's text")
  if #line > max_bytes then text.fail("this field takes at most %d bytes, not %d", max_bytes, #line) end
  if text.clean(line) ~= line then error("a field's text must be UTF-8, without control characters", 0) end
  return line
end

function ui.panel(title, fn)
  phrases.expect(title, "a panel's title")
  mod.expect(fn, "function", "a panel's function")
  local name = phrases.render(title, NO_LANGUAGE)
  for _, panel in ipairs(panels) do
    if panel.name == name then text.fail('there already is a panel "%s"', name) end
  end
  transaction.assign(panels, #panels + 1, { name = name, title = mod.mw.copy(title), fn = fn })
end

function ui.key(key, label, fn)
  if type(key) ~= "string" or utf8.len(key) ~= 1 then text.fail('mw.ui.key takes one character, not "%s"', key) end
  phrases.expect(label, "a key's label")
  mod.expect(fn, "function", "a key's function")
  for _, other in ipairs(keys) do
    if other.key == key then text.fail('the key "%s" is already bound', key) end
  end
  transaction.assign(keys, #keys + 1, { key = key, label = mod.mw.copy(label), fn = fn })
end

function ui.down(key) return mod.node("is_down", polled_keys.note(key)) or false end

function ui.pointer() return (mod.node "pointer") end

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
    if plain.type(row) ~= "table" then row = { text = row } end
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
  local on_reorder = action(
    options and options.on_reorder,
    "on_reorder",
    function(from, to) return check_row(from, #described), check_row(to, #described) end
  )
  return { kind = "list", rows = described, on_reorder = on_reorder }
end

function builders.button(button)
  check_keys(button, "a button", BUTTON)
  return {
    kind = "button",
    text = optional_text(button.text, "a button's text") or error("a button needs a text", 0),
    style = optional_text(button.style, "a button's style"),
    on_click = action(button.on_click, "on_click"),
  }
end

--- A field's value is made fit to be submitted as it is. Its id leaves out the label's digits, so that a label such as
--- "Bid (12 s left)" names the same field in every frame.
function builders.input(field)
  check_keys(field, "a field", INPUT)
  mod.expect(field.on_submit, "function", "a field's on_submit")
  local most = math.tointeger(finite(field.max_bytes or MAX_FIELD_BYTES, "a field's max_bytes"))
  if not most or most < 1 or most > MAX_FIELD_BYTES then
    return text.fail("a field's max_bytes must be a whole number from 1 to %d", MAX_FIELD_BYTES)
  end
  local label = optional_text(field.label, "a field's label") or ""
  local value = text.clean(optional_text(field.value, "a field's value") or "")
  return {
    kind = "input",
    id = optional_text(field.id, "a field's id") or (label:gsub("%d", "")),
    label = label,
    value = #value > most and value:sub(1, utf8.offset(value, 0, most + 1) - 1) or value,
    max_bytes = most,
    on_submit = action(field.on_submit, "on_submit", function(line) return check_submitted(line, most) end),
  }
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
  described.on_click = action(map.on_click, "on_click", check_click)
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
    if not select(2, transaction.prediction()) then mod.node "count_line" end
    transaction.cue(function() mod.node("show", kind, line.text, line.style) end)
  end
end

--- Gives each field an id that no other on the screen has, and that is the same after a reload. A front end keeps what
--- the player has half typed under that id.
---@param title string
---@param widgets table[]
local function identify_fields(title, widgets)
  local counts = {}
  for index, widget in ipairs(widgets) do
    if widget.kind == "input" then
      counts[widget.id] = (counts[widget.id] or 0) + 1
      local field = {} -- a copy, because a mod may show one widget many times
      for key, value in pairs(widget) do
        field[key] = value
      end
      field.id = ("%s/%d:%s/%s/%d"):format(mod.name, #title, title, widget.id, counts[widget.id])
      widgets[index] = field
    end
  end
end

--- A panel's function returns a widget, a list of them, or nothing to hide the panel.
---@param fn function
---@return table[]?
local function draw(fn)
  local result = fn()
  if not result then return nil end
  local widgets = plain.type(result) == "table" and not by_token[result] and result or { result }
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
  local screen = { panels = {}, keys = {}, polled = polled_keys.in_use() }
  for _, panel in ipairs(panels) do
    local label = ('the panel "%s"'):format(panel.name)
    local ok, widgets ---@type boolean, any
    if overruns.is_off(panel.fn) then
      ok, widgets = true, { builders.text(phrase.built_in "panel_off", "red") }
    else
      ok, widgets = callback.try(label, panel.fn, draw, panel.fn)
    end
    if not ok then
      callback.report(label, widgets)
      widgets = { builders.text(widgets:match "[^\n]*", "red") }
    end
    identify_fields(panel.name, widgets or {})
    if widgets then table.insert(screen.panels, { title = phrases.render(panel.title), widgets = widgets }) end
  end
  for index, key in ipairs(keys) do
    screen.keys[index] = { key = key.key, label = phrases.render(key.label), action = action(key.fn, "") }
  end
  return screen
end

---@param number integer
---@return boolean found
function mod.entries.action(number, first, second)
  local found = actions[number]
  if not found then return false end
  local given = found.check and { found.check(first, second) } or {}
  tasks.start("a UI action", found.fn, table.unpack(given))
  return true
end

return ui
