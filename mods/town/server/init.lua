--- Walking and building. Any mod can forbid a building by vetoing "town.build".
local announce = require "server.webhook"
local ground = require "shared.ground"
local mw = require "moonwire"

local shop = mw.import "town_shop"
local Walker, Building = mw.entity "Walker", mw.entity "Building"

local SPEED, GATE = 8, mw.vec(ground.WIDTH, ground.HEIGHT) / 2

mw.on("join", function(player) Walker:spawn({ owner = player, at = GATE }, player.id) end)
mw.on("leave", function(player) assert(Walker:get(player.id)):despawn() end)

mw.handle("walk", function(player, msg) assert(Walker:get(player.id)).heading = msg.heading:unit() end)

mw.on("tick", function(dt)
  for walker in Walker:each() do
    if walker.heading:length() > 0 then walker.at = ground.clamp(walker.at + walker.heading * (SPEED * dt)) end
  end
end)

mw.handle("build", function(player, msg)
  local at = ground.square_at(msg.at)
  local key = ("%d,%d"):format(at.x, at.y)
  if assert(Walker:get(player.id)).at:distance(at) > ground.REACH then return mw.deny("far", mw.t "far") end
  if Building:get(key) then return mw.deny("taken", mw.t "taken") end
  local veto = mw.propose("build", player, at)
  if veto then return veto end
  local item, denial = shop.sell(player)
  if not item then return denial end
  Building:spawn({ owner = player, at = at, glyph = item.glyph }, key)
  announce(mw.t("built", { who = player, what = item.name, date = mw.date "%Y-%m-%d" }))
end)
