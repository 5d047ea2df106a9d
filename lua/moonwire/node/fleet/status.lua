--- `ctl fleet status`. It must be called from a job.
local columns = require "moonwire.shared.columns"
local text = require "moonwire.text"

---@param link mw.NatsLink
---@param rules mw.FleetRules
---@return mw.Answer
return function(link, rules)
  local servers, rows = link:servers(true), { { "NAME", "ADDRESS", "KEY", "PLAYERS", "TICK", "MODS" } }
  rules:read()
  for index, server in ipairs(servers) do
    local mods = text.sorted_keys(server.mods)
    for place, name in ipairs(mods) do
      local differs = rules.builds[name] and rules.builds[name].hash ~= server.mods[name]
      mods[place] = ("%s=%s%s"):format(name, server.mods[name]:sub(1, 8), differs and "(not the fleet's)" or "")
    end
    local name = server.name .. (server.key == link.key and " *" or "")
    local load = server.players .. "/" .. server.max_players
    rows[index + 1] =
      { name, server.address, server.key:sub(1, 8), load, server.tick_ms .. " ms", table.concat(mods, " ") }
  end
  local builds = {}
  for name, build in pairs(rules.builds) do
    builds[#builds + 1] = { mod = name, hash = build.hash }
  end
  table.sort(builds, function(a, b) return a.mod < b.mod end)
  return { ok = true, text = columns(rows), data = { name = link.name, servers = servers, builds = builds } }
end
