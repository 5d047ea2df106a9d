--- The parts that every node has, whatever its role.
---
--- A node keeps all its state in parts like these. Each part is an object made by its module's `new`, which is given
--- the parts made so far and keeps those that it uses. So a part can depend only on the ones above it in this list.
local Calendar = require "moonwire.node.base.calendar"
local Commands = require "moonwire.node.mods.commands"
local Database = require "moonwire.node.store.database"
local Definitions = require "moonwire.node.mods.definitions"
local Faults = require "moonwire.node.base.faults"
local Install = require "moonwire.node.mods.install"
local Outbox = require "moonwire.node.base.outbox"
local Pace = require "moonwire.node.base.pace"
local Renames = require "moonwire.node.store.renames"
local Running = require "moonwire.node.mods.running"
local Schedules = require "moonwire.node.store.schedules"
local Swap = require "moonwire.node.mods.swap"
local Translator = require "moonwire.node.mods.translator"
local UndoLog = require "moonwire.node.store.undo_log"
local Values = require "moonwire.node.store.values"
local Watcher = require "moonwire.node.mods.watcher"

---@class mw.Node
---@field outbox mw.Outbox
---@field faults mw.Faults
---@field pace mw.Pace
---@field calendar mw.Calendar
---@field database mw.Database
---@field undo_log mw.UndoLog
---@field values mw.Values
---@field schedules mw.Schedules
---@field renames mw.Renames
---@field definitions mw.Definitions
---@field install mw.Install
---@field running mw.Running
---@field translator mw.Translator
---@field commands mw.Commands
---@field watcher mw.EntityWatcher
---@field swap mw.Swap

---@alias mw.Entries table<string, function> what the core and the host call, by name
---@alias mw.Services table<string, function> what a mod's VM may ask for; each gets the mod's name first

---@class mw.Role what "serve" or "join" adds to a node
---@field parts mw.Server|mw.Client
---@field blobs mw.Blobs has its mods' assets
---@field entries mw.Entries
---@field services mw.Services
---@field start fun(): table
---@field tick fun(): boolean? returns true if it has nothing waiting
---@field has_stopped (fun(): boolean)? if so, its mods get no more ticks
---@field count_fault (fun(mod: string, message: string))? hears of each error in a mod
---@field list_error fun(mod: string?, problem: string, label: string?) passes an error on, towards `ctl errors`

---@return mw.Node
return function()
  local node = {}
  node.outbox = Outbox.new()
  node.faults = Faults.new(node)
  node.pace = Pace.new()
  node.calendar = Calendar.new()
  node.database = Database.new()
  node.undo_log = UndoLog.new()
  node.values = Values.new(node)
  node.schedules = Schedules.new(node)
  node.renames = Renames.new(node)
  node.definitions = Definitions.new()
  node.install = Install.new(node)
  node.running = Running.new()
  node.translator = Translator.new(node)
  node.commands = Commands.new(node)
  node.watcher = Watcher.new(node)
  node.swap = Swap.new(node)
  return node
end
