--- Shows who is speaking, and makes a distant voice quieter.
local mw = require "moonwire"

local Member = mw.entity "Member"

local FADE_EVERY_S = 0.1

mw.ui.panel(mw.t "voice", function()
  local member, names = Member:get(mw.me.id), {}
  if not member then return nil end
  for index, player in ipairs(mw.speakers()) do
    names[index] = player.name
  end
  local widgets =
    { mw.ui.text(names[1] and table.concat(names, ", ") or mw.t "nobody_speaks", names[1] and "green" or "grey") }
  if mw.settings.mode == "channel" then
    widgets[#widgets + 1] =
      mw.ui.text(mw.t(member.channel ~= "" and "channel" or "no_channel", { name = member.channel }))
  end
  if member.silenced then widgets[#widgets + 1] = mw.ui.text(mw.t "you_are_silenced", "red") end
  return widgets
end)

--- The distance is 0 unless the speaker is heard only by radius, so a radio is not faded.
---@param player Player
local function fade(player)
  local distance = mw.voice_distance(player) or 0
  mw.voice_gain(player, 1 - distance * distance)
end

mw.on_speaking(function(player, is_speaking)
  if is_speaking then fade(player) end
end)

mw.every(FADE_EVERY_S, function()
  for _, player in ipairs(mw.speakers()) do
    fade(player)
  end
end)
