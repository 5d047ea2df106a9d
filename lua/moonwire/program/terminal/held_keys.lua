--- Tells the node which keys the player holds. Where the terminal reports no releases, a key counts as held for as long
--- as auto-repeat keeps sending it.
local keys = require "moonwire.shared.keys"
local uv = require "luv"

--- Longer than the gap between repeats, but shorter than the delay before the first, so that a tap stays short.
local INFERRED_MS = 150

--- As many as the node takes.
local MAX_HELD = 32

---@class mw.HeldKeys
---@field session mw.PlaySession
---@field held {key: string, code: string|integer|nil, ends_ms: integer?}[]
local HeldKeys = {}
HeldKeys.__index = HeldKeys

---@param session mw.PlaySession
---@return mw.HeldKeys
function HeldKeys.new(session) return setmetatable({ session = session, held = {} }, HeldKeys) end

--- Forgets the entries that match. A key goes up once no entry has it, since two keys may type the same character.
---@param self mw.HeldKeys
---@param matches fun(entry: table): any
local function release_where(self, matches)
  local old, kept, is_kept = self.held, {}, {}
  for _, entry in ipairs(old) do
    if not matches(entry) then
      kept[#kept + 1], is_kept[entry.key] = entry, true
    end
  end
  self.held = kept
  for _, entry in ipairs(old) do
    if not is_kept[entry.key] then self.session.node:call("key", entry.key, false) end
  end
end

--- Takes a press or a repeat. Auto-repeat sends only the newest key, so that ends any other inferred hold.
---@param key string a character, or a name that mods use
---@param event mw.TerminalEvent
function HeldKeys:press(key, event)
  if event.code and event.is_repeat then return end -- it may have been pressed while the player was typing
  local pressed =
    { key = keys.name(key), code = event.code, ends_ms = not event.code and uv.now() + INFERRED_MS or nil }
  table.insert(self.held, pressed)
  release_where(self, function(entry) return entry ~= pressed and entry.code == event.code end)
  if #self.held > MAX_HELD then return table.remove(self.held) end
  self.session.node:call("key", pressed.key, true)
end

---@param code string|integer
function HeldKeys:release(code)
  release_where(self, function(entry) return entry.code == code end)
end

--- Releases the inferred holds whose repeats have stopped.
function HeldKeys:expire()
  release_where(self, function(entry) return entry.ends_ms and entry.ends_ms <= uv.now() end)
end

function HeldKeys:release_all()
  self.held = {}
  self.session.node:call "key"
end

return HeldKeys
