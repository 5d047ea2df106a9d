--- The clocks: `mw.now`, `mw.realtime`, `mw.utc` and `mw.date`; and the pace of game time: `mw.pause` and `mw.speed`.
local date = require "moonwire.shared.date"
local mod = require "moonwire.sandbox.mod"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"

local MAX_SPEED, MAX_FORMAT_BYTES = 100, 256

function mod.mw.now() return time.now() end

function mod.mw.realtime()
  if transaction.prediction() then error("it calls mw.realtime, which differs on the server; use mw.now", 0) end
  return time.realtime()
end

function mod.mw.utc(fields)
  if fields == nil then return mod.node "utc" end
  mod.expect(fields, "table", "mw.utc's date")
  return date.seconds(fields)
end

function mod.mw.date(format, utc)
  mod.expect(format, "string", "mw.date's format")
  if #format > MAX_FORMAT_BYTES then text.fail("mw.date's format is longer than %d bytes", MAX_FORMAT_BYTES) end
  return mod.node("date", format, utc == nil and mod.node "utc" or date.seconds(utc))
end

--- Without an argument, `mw.pause` and `mw.speed` return the current value.
function mod.mw.pause(paused)
  if paused == nil then return (select(2, mod.node "pace")) end
  mod.expect(paused, "boolean", "mw.pause's argument")
  if mod.side == "client" then error("only the server pauses the game", 0) end
  transaction.defer(function() mod.node("pause", paused) end)
end

function mod.mw.speed(speed)
  if speed == nil then return (mod.node "pace") end
  mod.expect(speed, "number", "mw.speed's argument")
  if mod.side == "client" then error("only the server sets the speed", 0) end
  if not (speed > 0 and speed <= MAX_SPEED) then text.fail("the speed must be above 0 and at most %d", MAX_SPEED) end
  transaction.defer(function() mod.node("set_speed", speed) end)
end
