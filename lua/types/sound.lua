---@meta moonwire.sound
--- The sound devices (core/app/sound.c). Samples are strings: mono, 16 bits, at RATE.
local sound = { RATE = 48000 }

---@class mw.SoundDevice
local Device = {}

--- How many samples wait to be played, or to be read.
---@return integer? count
---@return string? problem
function Device:queued() end

---@param samples string
---@return true? ok
---@return string? problem
function Device:write(samples) end

---@return string samples all that have been recorded since the last call
function Device:read() end

function Device:close() end

--- Opens the system's default device, and starts it.
---@param kind "speakers"|"microphone"
---@return mw.SoundDevice? device
---@return string? problem
function sound.open(kind) end

return sound
