--- WAV files in place of a microphone and speakers, for `--voice-in` and `--voice-out`. Both keep to real time.
local sound = require "moonwire.sound"
local text = require "moonwire.text"
local uv = require "luv"
local wav = require "moonwire.wav"

local MAX_FILE_BYTES = 256 * 1024 * 1024

--- A WAV file's sizes have 32 bits. This is over 12 hours.
local MAX_RECORDED_BYTES = 0xFFFF0000

--- Like a sound card, the recording takes each sample a little before its time.
local LEAD_SAMPLES = sound.RATE // 100

local sound_files = {}

--- Returns a function that tells how many samples' time has passed since its first call. That call is announced with
--- the time of day, so that one client's recording can be lined up with what another spoke.
---@param announce fun(unix_s: string)
---@return fun(): integer
local function sample_clock(announce)
  local started_ns
  return function()
    if not started_ns then
      local seconds, microseconds = uv.gettimeofday()
      started_ns = uv.hrtime()
      announce(("%d.%03d"):format(seconds, microseconds // 1000))
    end
    return math.floor((uv.hrtime() - started_ns) / 1e9 * sound.RATE)
  end
end

---@param flag string
---@param path string
---@param mode openmode
---@return file*
local function open_file(flag, path, mode)
  local file, problem = io.open(path, mode)
  return file or text.fail("%s: %s", flag, problem)
end

---@param path string
---@return string samples
local function read_wav(path)
  local file <close> = open_file("--voice-in", path, "rb")
  local contents, why = file:read(MAX_FILE_BYTES + 1)
  if not contents then text.fail("--voice-in: %s: %s", path, why or "it is empty") end
  if #contents > MAX_FILE_BYTES then text.fail("--voice-in: %s is over %d MiB", path, MAX_FILE_BYTES >> 20) end
  if not contents:find "^RIFF....WAVE" then text.fail("--voice-in: %s is not a WAV file", path) end
  local samples, reason = wav.decode(contents)
  if samples == "" then text.fail("--voice-in: %s holds no sound", path) end
  return samples or text.fail("--voice-in: %s cannot be read: %s", path, reason)
end

--- Raises if the file cannot be used.
---@param path string
---@param log fun(message: string)
---@return mw.SoundSource
function sound_files.open_input(path, log)
  local samples, given = read_wav(path), 0
  local clock = sample_clock(function(unix_s) log(("speaking %s from Unix time %s"):format(path, unix_s)) end)
  return {
    read = function()
      if given >= #samples then return nil end
      local first = given + 1
      given = 2 * clock()
      return samples:sub(first, given)
    end,
    close = function()
      if given >= #samples then log("finished speaking " .. path) end
    end,
  }
end

---@param size integer of the samples, in bytes
---@return string
local function wav_header(size)
  local format = ("<I2I2I4I4I2I2"):pack(1, 1, sound.RATE, 2 * sound.RATE, 2, 16)
  return ("<c4I4c4c4s4c4I4"):pack("RIFF", 36 + size, "WAVE", "fmt ", format, "data", size)
end

--- Raises if the file cannot be written. Its header is kept up to date, so that it is whole even after a kill.
---@param path string
---@param log fun(message: string)
---@return mw.SoundSink
function sound_files.open_output(path, log)
  local file = open_file("--voice-out", path, "wb")
  file:setvbuf "no" -- so that a failure is reported by the write that caused it
  local size = 0
  local clock = sample_clock(function(unix_s) log(("recording %s from Unix time %s"):format(path, unix_s)) end)
  local function write(samples)
    if size + #samples > MAX_RECORDED_BYTES then return nil, "a WAV file holds at most 4 GiB" end
    size = size + #samples
    local ok, why = file:write(samples)
    if not ok then return nil, why end
    if not file:seek "set" then return true end -- a pipe
    file:write(wav_header(size))
    return file:seek "end"
  end
  local ok, why = file:write(wav_header(MAX_RECORDED_BYTES)) -- a pipe keeps this size, which readers take as unknown
  if not ok then text.fail("--voice-out: %s: %s", path, why) end
  write ""
  return {
    wanted = function() return math.min(clock() + LEAD_SAMPLES - size // 2, sound.RATE) end,
    write = write,
    close = function() file:close() end,
  }
end

return sound_files
