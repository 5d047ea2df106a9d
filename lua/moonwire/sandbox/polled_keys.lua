--- The keys that a mod asks about with `mw.ui.down`. A front end needs them, so that it does not use them for itself.
---
--- A mod that has asked steadily and then stops, as between two matches, gives them all back until it asks again.
--- One that asks only now and then keeps them, since a key must already be the mod's when the player presses it.
local key_names = require "moonwire.shared.keys"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"

local MAX_POLLED = 128

--- A longer silence ends a run of questions, and a run that lasts longer is steady.
local MOMENT_S = 0.5

local list, is_listed = {}, {} ---@type {key: string}[], table<string, true>
local run_began_s, last_asked_s = -math.huge, -math.huge

local polled_keys = {}

--- Notes a question about a key. Raises if there is no such key.
---@param key string
---@return string name as `keys.name` spells it
function polled_keys.note(key)
  key = is_listed[key] and key or key_names.name(key)
  if not is_listed[key] then
    if #list == MAX_POLLED then text.fail("a mod can ask about at most %d different keys", MAX_POLLED) end
    list[#list + 1], is_listed[key] = { key = key }, true
  end
  local now = time.realtime()
  if now - last_asked_s > MOMENT_S then run_began_s = now end
  last_asked_s = now
  return key
end

---@return {key: string}[]
function polled_keys.in_use()
  local has_stopped = last_asked_s - run_began_s > MOMENT_S and time.realtime() - last_asked_s > MOMENT_S
  return has_stopped and {} or list
end

return polled_keys
