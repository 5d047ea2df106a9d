--- What the mod `every` gains, so that its host has one of each thing that a standby is sent.
local file <close> = assert(io.open "spec/support/mods/every/server.lua")

return {
  ["assets/large"] = ("a"):rep(70000),
  ["server.lua"] = file:read "a" .. [[

mw.on("join", function(player)
  kept[player] = { Thing:get "first", kept, 1.5, true, "text" }
  mw.focus(player, Thing:get "first", 50)
  mw.voice(player, { player })
  mw.schedule("later", player, 4, { 1 })
end)
mw.on("later", function() end)
]],
}
