--- The row about browsers: "All see all" and "Each sees 100" again, with the players in Chromium on each route.
local Browser = require "spec.support.browser"
local Page = require "spec.support.page"
local references = require "spec.bench.references"
local report = require "spec.bench.report"
local rig = require "spec.bench.rig"
local uv = require "luv"

local HZ = 20
local TITLES = { all = "all see all", some = "each sees a tenth" }

--- Each player is a whole client, with a WebSocket and a data channel of its own. Only the drawing is left out.
local JOIN = [[(async () => {
  const { join, Storage } = await import(document.querySelector("script").src.replace("page/main", "client/index"));
  Object.assign(window, { players: [], audits: [] });
  while (players.length < %d) {
    const options = { name: `Bot${players.length}`, storage: new Storage(), reconnect: false, budget: 10000 };
    const client = await join(location.href, options);
    client.on("print", ({ text }) => audits.push(text));
    await client.ready();
    players.push(client);
  }
})().catch((error) => (document.body.textContent = error)), 0]]

local function open_browser(scene, route)
  local pinned = setmetatable({}, { __index = scene })
  function pinned.spawn(_, program, args) return rig.start(scene, "load", program, table.unpack(args)) end
  return Browser.open(pinned, Page.ROUTES[route], Page.NO_MULTICAST)
end

--- Stops the world, and has every client compare what it holds with what the server's mod works out.
local function audit(scene, browser, players)
  scene:ctl("move", "0")
  rig.sleep(2)
  scene:ctl "audit"
  browser:await("audits.length == " .. players)
  assert(browser:evaluate "audits.every((line) => line.includes('passed'))", "a client does not hold what it should")
end

local function play(scene, browser, route, plan)
  assert(scene:spawn("cp", { "-r", uv.cwd() .. "/spec/bench/mods", "." }):wait() == 0)
  local server = rig.serve(scene, "--tick", HZ, "--web=127.0.0.1:0", "world")
  scene:ctl("populate", tostring(plan.entities))
  server:expect "populated"
  browser:visit(server:expect "browser at (%S+)")
  browser:evaluate(("(%s)"):format(JOIN:format(plan.players)))
  local are_on_route = ("players.filter(({ route }) => route == '%s').length == %d"):format(route, plan.players)
  browser:await(are_on_route)
  if plan.view == "some" then scene:ctl "group" end
  scene:ctl("move", "10")
  local run = rig.measure(server, function() return scene:ctl "status" end)
  assert(browser:evaluate(are_on_route), "a player changed their route")
  local seen = plan.view == "all" and plan.entities or plan.entities // 10
  rig.require_near("samples", run.samples, run.ticks * plan.players * seen / 10)
  audit(scene, browser, plan.players)
  return run
end

local function measure(route, plan)
  return rig.scene(function(scene)
    local browser = open_browser(scene, route)
    local ok, run = pcall(play, scene, browser, route, plan)
    browser:close()
    return ok and run or error(run, 0)
  end)
end

local function tick_ms(run) return run.cpu_s * 1000 / run.ticks end

---@param players integer
---@param entities integer
return function(players, entities)
  assert(os.execute "scripts/web")
  for _, view in ipairs { "some", "all" } do
    local theirs = references.colyseus(view, players, entities)
    for _, route in ipairs { "websocket", "webrtc" } do
      local own = measure(route, { players = players, entities = entities, view = view })
      local title, ms = ("%d browsers over %s, %s"):format(players, route, TITLES[view]), tick_ms(own)
      local format = "%.2f ms, %.0f MB | | %.2f ms, %.0f MB | %.2f × Colyseus"
      report.add(title, format, ms, own.memory_mb, tick_ms(theirs), theirs.memory_mb, ms / tick_ms(theirs))
    end
  end
end
