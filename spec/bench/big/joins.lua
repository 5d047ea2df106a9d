--- The server's CPU while a crowd of thin players joins, and while one of ten times the size does.
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"

local function measure(players)
  return rig.scene(function(scene)
    scene:write_mod(
      "m",
      { schema = "entity Sign { text: string(32) }", server = 'mw.entity("Sign"):spawn { text = "Welcome" }' }
    )
    local server = rig.serve(scene, "--max-players", players, "m")
    return rig.join_cpu_s(scene, server, players)
  end)
end

return {
  name = "joins",
  help = "200 players join, and 2,000",
  run = function(small, large)
    local few, many = small // 50, large // 50
    local few_s, many_s = measure(few), measure(many)
    local format = "%.0f ms against %.0f ms | | | %.1f × the cost, for a target of near 10"
    report.add(
      ("%d joining against %d: the server's CPU"):format(many, few),
      format,
      many_s * 1000,
      few_s * 1000,
      many_s / few_s
    )
  end,
}
