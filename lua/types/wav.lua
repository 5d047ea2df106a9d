---@meta moonwire.wav
--- Reads WAV files (core/app/wav.c).
local wav = {}

--- Converts a file of any usual format, rate and number of channels to the samples of `moonwire.sound`.
---@param contents string
---@return string? samples
---@return string? problem
function wav.decode(contents) end

return wav
