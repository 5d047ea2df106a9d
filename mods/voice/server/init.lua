--- Lets players hear each other. The setting `mode` says who hears whom.
local mw = require "moonwire"
local routes = require "server.routes"
local silence = require "server.silence"

mw.on("join", function(player)
  routes.add(player)
  silence.apply(player)
end)
mw.on("leave", routes.remove)
mw.on("setting", routes.route_all)
mw.on("restored", routes.route_all) -- a restore brings back the settings of its save

--- Distances are measured between focuses, which only the game can set. A speaker who has none is told once a visit.
local warned, has_logged = {}, false

mw.on("leave", function(player) warned[player] = nil end)

mw.on_speaking(function(player, is_speaking)
  if not is_speaking or mw.settings.mode ~= "distance" or warned[player] or mw.has_focus(player) then return end
  warned[player] = true
  player:tell(mw.t "no_position", "yellow")
  if has_logged then return end
  has_logged = true
  mw.log.warn(
    ("%s has no focus, so in the mode `distance` they neither hear nor are heard; see mw.focus"):format(player.name)
  )
end)

mw.command("/channel [name]", { help = mw.t "help_channel" }, function(player, args)
  if not player then return mw.deny("usage", mw.t "players_only") end
  if mw.settings.mode ~= "channel" then return mw.deny("mode", mw.t "no_channels") end
  if args.name and not mw.settings.switching then return mw.deny("fixed", mw.t "fixed") end
  local denial = args.name and routes.set_channel(player, args.name)
  if denial then return denial end
  local channel, names = routes.channel_of(player), {}
  if not channel then return mw.t "in_no_channel" end
  for index, member in ipairs(routes.players_in(channel)) do
    names[index] = member.name
  end
  return mw.t("members", { channel = channel, names = table.concat(names, ", ") })
end)

mw.export {
  channel = routes.channel_of,
  set_channel = routes.set_channel,
  silence = silence.set,
  is_silenced = silence.is_on,
}
