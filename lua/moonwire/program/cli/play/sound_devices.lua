--- The system's microphone and speakers, as a source and a sink for voice.lua.
local sound = require "moonwire.sound"

--- The speakers are kept this far ahead: one of the device's buffers, one wait of the loop, and a margin.
local QUEUED_SAMPLES = sound.RATE * 30 // 1000

--- After a stall, only the last 200 ms from the microphone are still worth sending.
local MAX_BACKLOG_BYTES = 2 * sound.RATE // 5

local sound_devices = {}

---@return mw.SoundSource? source
---@return string? problem
function sound_devices.open_microphone()
  local device, problem = sound.open "microphone"
  if not device then return nil, problem end
  return {
    read = function()
      local queued, why = device:queued()
      return queued and device:read():sub(-MAX_BACKLOG_BYTES), why
    end,
    close = function() device:close() end,
  }
end

---@return mw.SoundSink? sink
---@return string? problem
function sound_devices.open_speakers()
  local device, problem = sound.open "speakers"
  if not device then return nil, problem end
  return {
    wanted = function()
      local queued, why = device:queued()
      return queued and math.max(0, QUEUED_SAMPLES - queued), why
    end,
    write = function(samples) return device:write(samples) end,
    close = function() device:close() end,
  }
end

return sound_devices
