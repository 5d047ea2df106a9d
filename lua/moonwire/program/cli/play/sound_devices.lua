--- The system's microphone and speakers, as a source and a sink for voice.lua.
local sound = require "moonwire.sound"
local uv = require "luv"

--- The speakers are kept this far ahead: one of the device's buffers, one wait of the loop, and a margin.
local QUEUED_SAMPLES = sound.RATE * 30 // 1000

--- After a longer stall, what the microphone has recorded is dropped. It is too late to be of use, and if the program
--- was suspended, the screen did not show that the microphone was open.
local MAX_STALL_NS = 300000000

local sound_devices = {}

---@return mw.SoundSource? source
---@return string? problem
function sound_devices.open_microphone()
  local device, problem = sound.open "microphone"
  if not device then return nil, problem end
  local read_ns = uv.hrtime()
  return {
    read = function()
      local queued, why = device:queued()
      if not queued then return nil, why end
      local samples, previous_ns = device:read(), read_ns
      read_ns = uv.hrtime()
      return read_ns - previous_ns <= MAX_STALL_NS and samples or ""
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
