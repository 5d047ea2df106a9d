--- Gathers what the mods want shown into one screen, and runs the actions that the player chooses from it.
local roster = require "moonwire.sys.roster"
local sync = require "moonwire.sys.sync"
local vms = require "moonwire.sys.vms"

---@class mw.ModScreen
---@field panels {title: string, widgets: table[], slot: integer?, mod: string?}[]
---@field keys {key: string, label: string, action: integer, slot: integer?, mod: string?}[]
---@field polled {key: string, slot: integer?, mod: string?}[] the keys that mods use through `mw.ui.down`

---@class mw.Screen: mw.ModScreen
---@field phase "connecting"|"loading"|"playing"|"closed"
---@field server string? its name
---@field scripts boolean
---@field standby {name: string?, state: "ready"|"following"}?
---@field progress mw.Progress?
---@field corrections integer? of this client's predictions so far; nil in a game without predicted messages
---@field players {name: string, ping: integer, me: boolean, speaking: true?, muted: true?}[]

---@class mw.ScreenBuilder
---@field controls mw.Controls
---@field follower mw.Follower
---@field mods mw.ClientMods
---@field running mw.Running
---@field uplink mw.Uplink
---@field voice mw.ClientVoice
---@field last_screens table<string, mw.ModScreen> by mod; still shown while a new generation waits for its state
local ScreenBuilder = {}
ScreenBuilder.__index = ScreenBuilder

---@param client mw.Client
---@return mw.ScreenBuilder
function ScreenBuilder.new(client)
  return setmetatable({
    controls = client.controls,
    follower = client.follower,
    mods = client.mods,
    running = client.running,
    uplink = client.uplink,
    voice = client.voice,
    last_screens = {},
  }, ScreenBuilder)
end

---@param mods mw.Generation[]
---@return boolean
local function has_predicted_message(mods)
  for _, mod in ipairs(mods) do
    if mod.schema.has_predicted then return true end
  end
  return false
end

---@return mw.Screen
function ScreenBuilder:build()
  local all = {
    phase = self.uplink.phase,
    server = self.uplink.server_name,
    scripts = self.uplink.scripts,
    standby = self.follower:describe() or nil,
    progress = self.mods:progress(),
    corrections = has_predicted_message(self.running.list) and sync.corrections() or nil,
    panels = {},
    keys = {},
    polled = {},
    players = {},
  }
  for _, mod in ipairs(self.running.list) do
    if self.mods.started[mod.name] then self.last_screens[mod.name] = vms.call(mod.slot, "screen") end
    for section, items in pairs(self.last_screens[mod.name] or {}) do
      for _, item in ipairs(items) do
        item.slot, item.mod = mod.slot, mod.name
        table.insert(all[section], item)
      end
    end
  end
  self.controls:check_pointer(all.panels)
  for index, player in ipairs(roster.players()) do
    local id, name, _, ping = roster.facts(player)
    all.players[index] = {
      name = name,
      ping = ping,
      me = id == self.running.me,
      speaking = self.voice.speaking[id],
      muted = self.voice:is_muted(id) or nil,
    }
  end
  return all
end

--- Runs an action from the last screen.
---@param slot integer
---@param number integer
---@param ... any
---@return boolean found
function ScreenBuilder:act(slot, number, ...)
  return self.running.by_slot[slot] and vms.call(slot, "action", number, ...)
end

return ScreenBuilder
