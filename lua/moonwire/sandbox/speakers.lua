--- Voice on a client: who is speaking, and how loudly each is heard. No function here can open the microphone.
local events = require "moonwire.sandbox.events"
local mod = require "moonwire.sandbox.mod"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local MAX_GAIN = 4

function mod.client.speakers()
  local list = mod.node "speakers" or {}
  for index, id in ipairs(list) do
    list[index] = roster.player(id)
  end
  return list
end

function mod.client.on_speaking(fn) return events.listen(events.SPEAKING, fn, "speaking") end

function mod.client.voice_distance(player)
  mod.expect(player, "player", "mw.voice_distance's argument")
  return mod.node("voice_distance", player.id)
end

function mod.client.voice_gain(player, gain)
  mod.expect(player, "player", "mw.voice_gain's first argument")
  if gain ~= nil then
    mod.expect(gain, "number", "mw.voice_gain's gain")
    local is_in_range = gain >= 0 and gain <= MAX_GAIN -- false for NaN too
    if not is_in_range then text.fail("mw.voice_gain's gain must be from 0 to %d, not %s", MAX_GAIN, gain) end
  end
  transaction.defer(function() mod.node("voice_gain", player.id, gain) end)
end

---@param player table
---@param is_speaking boolean
function mod.entries.speaker_changed(player, is_speaking) events.fire(events.SPEAKING, player, is_speaking) end
