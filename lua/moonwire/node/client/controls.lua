--- The keys that the player holds and the place of their pointer, as the front end has reported them. They are kept in
--- the trusted VM so that a key stays down through a reload.
---
--- Mods poll, so they would miss a press that ends before the next tick. Such a tap counts as down for that one tick.
local keys = require "moonwire.shared.keys"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"

local MAX_HELD = 32

--- An idle client runs no ticks, so a tap also ends after this long.
local TAP_S = 1

--- Stands for the pointer's button among the keys.
local BUTTON = "button"

---@class mw.Controls
---@field held table<string, true>
---@field new_presses table<string, number> when each press since the last tick happened
---@field tick_presses table<string, number> those that the last tick was the first to see
---@field pointer {mod: string, panel: string, x: number, y: number, pressed: boolean}?
local Controls = {}
Controls.__index = Controls

---@return mw.Controls
function Controls.new() return setmetatable({ held = {}, new_presses = {}, tick_presses = {} }, Controls) end

--- Runs before the mods' ticks.
function Controls:tick()
  if next(self.new_presses) or next(self.tick_presses) then
    self.new_presses, self.tick_presses = {}, self.new_presses
  end
end

---@param self mw.Controls
---@param key string
---@return boolean
local function was_tapped(self, key)
  local pressed_s = self.new_presses[key] or self.tick_presses[key]
  return pressed_s ~= nil and time.realtime() - pressed_s <= TAP_S
end

---@param set table
---@return boolean
local function is_full(set) return #text.sorted_keys(set) >= MAX_HELD end

--- Takes a press or a release. Without a key it releases all of them at once, taps included.
---@param key string?
---@param is_down boolean?
function Controls:set_key(key, is_down)
  if not key then
    self.held, self.new_presses, self.tick_presses = {}, {}, {}
    return
  end
  key = keys.name(key)
  if is_down and not self.held[key] then
    if is_full(self.held) then text.fail("at most %d keys can be down at once", MAX_HELD) end
    if not is_full(self.new_presses) then self.new_presses[key] = time.realtime() end
  end
  self.held[key] = is_down or nil
end

---@param key string as `keys.name` spells it
---@return boolean
function Controls:is_down(key) return self.held[key] or was_tapped(self, key) end

--- Puts the pointer on the map in a mod's panel, or without a mod takes it off every map.
---@param mod string?
---@param panel string?
---@param x number?
---@param y number?
---@param pressed boolean?
function Controls:set_pointer(mod, panel, x, y, pressed)
  if mod and not (math.abs(x or 0) < math.huge and math.abs(y or 0) < math.huge) then
    error("the pointer's coordinates must be finite", 0)
  end
  local old = self.pointer
  local was_there = old ~= nil and old.mod == mod and old.panel == panel
  if not was_there then
    self.new_presses[BUTTON], self.tick_presses[BUTTON] = nil, nil
  end
  if mod and pressed and not (old and was_there and old.pressed) then self.new_presses[BUTTON] = time.realtime() end
  self.pointer = mod and { mod = mod, panel = panel, x = x + 0.0, y = y + 0.0, pressed = pressed or false } or nil
end

--- What `mw.ui.pointer` returns to a mod. A mod learns nothing of the pointer while it is on another's map.
---@param mod string
---@return table?
function Controls:pointer_for(mod)
  local at = self.pointer
  if not at or at.mod ~= mod then return nil end
  return { x = at.x, y = at.y, panel = at.panel, pressed = at.pressed or was_tapped(self, BUTTON) }
end

--- Takes the pointer off a map that is no longer on the screen.
---@param panels {mod: string, title: string, widgets: table[]}[]
function Controls:check_pointer(panels)
  local at = self.pointer
  if not at then return end
  for _, panel in ipairs(panels) do
    for _, widget in ipairs(panel.mod == at.mod and panel.title == at.panel and panel.widgets or {}) do
      if widget.kind == "map" then return end
    end
  end
  self:set_pointer(nil)
end

return Controls
