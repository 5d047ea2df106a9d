--- Voice chat through LÖVE's audio. The library takes and gives samples, and this file connects them to the devices.
local chat = require "chat"
local moonwire = require "moonwire"

local BUFFER_SAMPLES, BUFFERS = 480, 6

local voice = {}

local microphone, speakers, buffer

--- conf.lua leaves these modules out, so that no device is opened until somebody speaks.
local function load_audio()
  require "love.sound"
  require "love.audio"
end

--- Starts playing what the other players say. Calling it again does nothing.
---@param client Client
function voice.start_hearing(client)
  if buffer then return end
  load_audio()
  buffer = love.sound.newSoundData(BUFFER_SAMPLES, moonwire.VOICE_RATE, 16, 1)
  local ok, problem = pcall(client.hear, client, nil, 0)
  if not ok then return chat.add("You cannot hear voices: " .. problem, "yellow") end
  speakers = love.audio.newQueueableSource(moonwire.VOICE_RATE, 16, 1, BUFFERS)
  if speakers:getFreeBufferCount() == 0 then chat.add("You cannot hear voices: there is no sound device.", "yellow") end
end

--- The player has pressed the key to talk.
---@param client Client
function voice.open_microphone(client)
  if microphone then return end
  local ok, problem = pcall(client.speak, client, nil, 0)
  if not ok then return chat.add("You cannot speak: " .. problem, "yellow") end
  load_audio()
  local device = love.audio.getRecordingDevices()[1]
  microphone = device and device:start(moonwire.VOICE_RATE / 5, moonwire.VOICE_RATE, 16, 1) and device or nil
  if not microphone then chat.add("You cannot speak: there is no microphone.", "yellow") end
end

---@param client Client
---@param recorded love.SoundData?
local function speak(client, recorded)
  if recorded then client:speak(recorded:getFFIPointer(), recorded:getSampleCount()) end
end

---@param client Client
function voice.close_microphone(client)
  if not microphone then return end
  speak(client, microphone:stop())
  microphone = nil
  client:stop_speaking()
end

---@return boolean
function voice.is_microphone_open() return microphone ~= nil end

--- Call it in each frame, after the client's update.
---@param client Client
function voice.update(client)
  if microphone then speak(client, microphone:getData()) end
  if not speakers then return end
  for _ = 1, speakers:getFreeBufferCount() do
    client:hear(buffer:getFFIPointer(), BUFFER_SAMPLES)
    speakers:queue(buffer)
  end
  speakers:play()
end

return voice
