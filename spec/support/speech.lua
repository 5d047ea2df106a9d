--- Speech from espeak-ng, and a measure of how like it a recording is. Samples are strings: mono, 16 bits, 48 kHz.
---
--- The measure follows STOI, the usual one for intelligibility. Both sounds are split into eight bands from 250 to
--- 3,000 Hz, and each band's level is taken in decibels every 5 ms. For each half second of the original, the levels
--- are correlated with the recording's at the delay that fits best. The likeness is the mean of those correlations.
local speech = { RATE = 48000 }

speech.TEXT = "Driver of the northbound express, the signal ahead of you is red, please stop at the junction"
speech.OTHER_TEXT = "Nobody remembers who painted those seven yellow boats, or why they were left behind our mill"

local BANDS, HOP_S, SEGMENT_HOPS, FLOOR = { 250, 360, 510, 730, 1040, 1480, 2100, 3000 }, 0.005, 100, 10 ^ 2
local BAND_RATE, HOP_SAMPLES = 8000, 40

local function output_of(format, ...)
  local pipe = assert(io.popen(format:format(...)))
  local output = pipe:read "a"
  assert(pipe:close(), format)
  return output
end

--- Writes a WAV file as espeak-ng saves it, at 22,050 Hz.
function speech.write(path, words) output_of("espeak-ng -w '%s' '%s'", path, words) end

--- Reads a WAV file with a program that is not Moonwire.
function speech.read(path) return output_of("sox -V1 -R '%s' -t raw -r 48000 -c 1 -b 16 -e signed -", path) end

function speech.say(words)
  local path = os.tmpname() .. ".wav"
  speech.write(path, words)
  local samples = speech.read(path)
  os.remove(path)
  os.remove(path:sub(1, -5))
  return samples
end

--- 440 Hz, in whole steps of 25 ms.
function speech.tone(seconds, amplitude)
  local period = {}
  for index = 1, 1200 do
    period[index] = ("=i2"):pack(math.floor(amplitude * math.sin(2 * math.pi * index * 11 / 1200)))
  end
  return table.concat(period):rep(math.floor(seconds * 40 + 0.5))
end

--- The root mean square.
function speech.level(samples)
  local sum = 0
  for at = 1, #samples, 2 do
    sum = sum + ("=i2"):unpack(samples, at) ^ 2
  end
  return math.sqrt(sum / (#samples // 2))
end

--- Adds one band's levels to `levels`. The filter is a second-order band-pass, and each level covers two hops.
local function add_band(levels, band, signal)
  local angle = 2 * math.pi * BANDS[band] / BAND_RATE
  local alpha = math.sin(angle) / 6
  local gain, a1, a2 = alpha / (1 + alpha), -2 * math.cos(angle) / (1 + alpha), (1 - alpha) / (1 + alpha)
  local y1, y2, previous = 0, 0, 0
  for hop = 0, #signal // HOP_SAMPLES - 1 do
    local energy = 0
    for index = hop * HOP_SAMPLES + 1, (hop + 1) * HOP_SAMPLES do
      y1, y2 = gain * (signal[index] - (signal[index - 2] or 0)) - a1 * y1 - a2 * y2, y1
      energy = energy + y1 * y1
    end
    levels[hop * #BANDS + band], previous = 10 * math.log((energy + previous) / (2 * HOP_SAMPLES) + FLOOR, 10), energy
  end
end

--- The levels of all bands, hop after hop.
local function levels_of(samples)
  local signal, levels = {}, {}
  for at = 1, #samples - 11, 12 do
    local a, b, c, d, e, f = ("=i2i2i2i2i2i2"):unpack(samples, at)
    signal[#signal + 1] = (a + b + c + d + e + f) / 6
  end
  for band = 1, #BANDS do
    add_band(levels, band, signal)
  end
  return levels
end

--- Each band's mean is removed, so that two sounds are not alike just because both are speech.
local function correlate(first, first_hop, second, second_hop)
  local product, first_variance, second_variance, silence = 0, 0, 0, 10 * math.log(FLOOR, 10)
  local shift = (second_hop - first_hop) * #BANDS
  for band = 1, #BANDS do
    local sum_x, sum_y, xx, yy, xy = 0, 0, 0, 0, 0
    for at = first_hop * #BANDS + band, (first_hop + SEGMENT_HOPS) * #BANDS, #BANDS do
      local x, y = first[at], second[at + shift] or silence
      sum_x, sum_y, xx, yy, xy = sum_x + x, sum_y + y, xx + x * x, yy + y * y, xy + x * y
    end
    product = product + xy - sum_x * sum_y / SEGMENT_HOPS
    first_variance = first_variance + xx - sum_x ^ 2 / SEGMENT_HOPS
    second_variance = second_variance + yy - sum_y ^ 2 / SEGMENT_HOPS
  end
  return second_variance > 1 and product / math.sqrt(first_variance * second_variance) or 0
end

--- Returns the likeness, which is 1 for the same sound, and then the mean and the longest delay in seconds.
function speech.compare(spoken, heard, earliest_s, latest_s)
  local first, second = levels_of(spoken), levels_of(heard)
  local segments, likeness, total_s, longest_s = #first // #BANDS // SEGMENT_HOPS, 0, 0, -math.huge
  for hop = 0, (segments - 1) * SEGMENT_HOPS, SEGMENT_HOPS do
    local best, delay_s = -1, nil
    for lag = math.floor(earliest_s / HOP_S), math.ceil(latest_s / HOP_S) do
      local correlation = correlate(first, hop, second, hop + lag)
      if correlation > best then
        best, delay_s = correlation, lag * HOP_S
      end
    end
    likeness, total_s, longest_s = likeness + best / segments, total_s + delay_s, math.max(longest_s, delay_s)
  end
  return likeness, total_s / segments, longest_s
end

--- What a listener with neither FEC nor concealment would hear at best: silence for this share of the frames.
function speech.with_gaps(samples, share)
  local frames, state = {}, 1
  for at = 1, #samples, 1920 do
    state = state * 6364136223846793005 + 1442695040888963407
    frames[#frames + 1] = (state >> 11) / 2 ^ 53 < share and ("\0"):rep(1920) or samples:sub(at, at + 1919)
  end
  return table.concat(frames)
end

return speech
