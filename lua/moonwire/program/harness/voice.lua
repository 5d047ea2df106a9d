--- Voice in a spec: bare frames, which need no codec. core/wire/voice.h has their layout.
local text = require "moonwire.text"

local FRAME_NS, END_MARK = 20000000, 1

--- An Opus packet that stands for 20 ms of silence.
local SILENCE = "\xF8\xFF\xFE"

local voice = { CHANNEL = 4 }

---@param bytes string
---@param at integer
---@return integer value
---@return integer after
local function read_uint(bytes, at)
  local byte = bytes:byte(at)
  if byte < 128 then return byte, at + 1 end
  local rest, after = read_uint(bytes, at + 1)
  return byte & 127 | rest << 7, after
end

--- Splits a server's packet into its frames.
---@param packet string
---@return {speaker: integer, distance: integer, sequence: integer, flags: integer, payload: string}[]
function voice.frames(packet)
  local frames, at = {}, 1
  while at <= #packet do
    local speaker, distance_at = read_uint(packet, at)
    local size, frame_at = read_uint(packet, distance_at + 1)
    local sequence, flags, payload_at = ("<I2B"):unpack(packet, frame_at)
    at = frame_at + size
    frames[#frames + 1] = {
      speaker = speaker,
      distance = packet:byte(distance_at),
      sequence = sequence,
      flags = flags,
      payload = packet:sub(payload_at, at - 1),
    }
  end
  return frames
end

--- Counts the frames in a server's packet.
---@param packet string
---@param counts table<integer, integer> by the speaker's id
function voice.count(packet, counts)
  for _, frame in ipairs(voice.frames(packet)) do
    counts[frame.speaker] = (counts[frame.speaker] or 0) + 1
  end
end

--- Sends one talkspurt, while its time passes.
---@param client mw.test.Client
---@param seconds number
function voice.speak(client, seconds)
  if type(seconds) ~= "number" or seconds <= 0 then
    text.fail("speak takes the seconds to speak for, not %s", seconds)
  end
  local count, first = math.max(1, math.floor(seconds * 1e9 / FRAME_NS + 0.5)), client.world.now_ns // FRAME_NS
  for index = 1, count do
    client.node:call("send_voice", ("<I2B"):pack(first + index & 0xFFFF, index == count and END_MARK or 0) .. SILENCE)
    client.world:advance(FRAME_NS / 1e9)
  end
end

return voice
