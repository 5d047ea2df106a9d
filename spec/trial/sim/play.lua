--- What the players of a simulation do. Each function takes a client that is ready.
local play = {}

local LINES = {
  chat = { "hello", "/me waves", "/w P1 psst" },
  crewswap = { "/swap noor", "/swap mara", "/home", "/release", "/round start", "/round end", "/kill noor" },
  railway = { "/train", "/weather snow", "/trigger landslide", "/trigger reopen" },
  designator = { "/respawn", "/code 1234" },
  datacenter = { "/save", "/speed 4", "/speed 1", "/switch 1 10.0.0.1/24 10" },
}

local last_ticket = 0

function play.pick(list) return list[1] and list[math.random(#list)] end

local pick = play.pick

local function any(client, type)
  local running, all = pcall(client.node.call, client.node, "query", "all", type)
  return running and pick(all) or nil
end

--- A mod may be unloaded just now.
local function ask(client, name, fields, down)
  if not client.node:call("builds")[name:match "^%w+"] then return end
  last_ticket = last_ticket + 1
  if name == "ledger.pay" or name == "ledger.shape" then fields.ticket = last_ticket end
  if client.node:call("request", last_ticket, name, fields, down) then
    table.insert(client.waiting, { ticket = last_ticket, name = name, is_release = down == false })
  end
end

local function pay(client)
  ask(client, "ledger.pay", { outcome = pick { "granted", "granted", "granted", "denied", "raises" } })
end

play.pay = pay

local function shape(client)
  local move = pick { "add", "add", "remove", "hide", "look", "stow", "enter" }
  ask(client, "ledger.shape", { shape = any(client, "ledger.Shape"), move = move })
end

local function nudge(client)
  local target = any(client, "ledger.Shape")
  if target then
    ask(client, "ledger.nudge", { shape = target, at = { x = math.random(100), y = math.random(100) } })
  end
end

local function grip(client)
  local target = any(client, "ledger.Shape")
  if not target then return end
  local id = select(2, require("moonwire.core").identify(target))
  client.grips[id] = not client.grips[id]
  ask(client, "ledger.grip", { shape = target }, client.grips[id])
end

local function type_line(client, plan) client.node:call("line", pick(LINES[pick(plan.mods)] or { "/help" })) end

--- Clicks anything on the screen, or presses any key.
local function use_screen(client)
  local screen, actions = client.node:call "screen", {}
  for _, key in ipairs(screen.keys) do
    actions[#actions + 1] = { key.slot, key.action }
  end
  for _, panel in ipairs(screen.panels) do
    for _, widget in ipairs(panel.widgets) do
      for _, item in ipairs(widget.rows or widget.items or {}) do
        actions[#actions + 1] = item.on_click and { panel.slot, item.on_click }
      end
      if widget.kind == "map" and widget.on_click then
        local x, y = widget.x + math.random() * widget.width, widget.y + math.random() * widget.height
        actions[#actions + 1] = { panel.slot, widget.on_click, x, y }
      end
    end
  end
  if actions[1] then client.node:call("action", table.unpack(pick(actions))) end
end

--- Clicking at random would seldom get this far.
local function build_or_drive(client)
  local rack, crew = any(client, "datacenter.Rack"), any(client, "crew.Crew")
  ask(client, "datacenter.checkout", { basket = { [pick { "rack", "server", "switch", "cable" }] = 1 } })
  ask(client, "datacenter.carry", { item = rack and "server" or "rack" })
  if rack then ask(client, "datacenter.use", { rack = rack }) end
  if rack then ask(client, "datacenter.place_device", { rack = rack, slot = math.random(4) }) end
  if not rack then ask(client, "datacenter.place_rack", { x = math.random(2, 10), y = math.random(2, 8) }) end
  local vehicle = crew and client.node:call("read", crew, "parent")
  if not vehicle then return end
  ask(client, "crew.claim", { target = vehicle })
  ask(client, "railway.drive", { vehicle = vehicle, throttle = math.random(0, 5) })
  ask(client, "railway.horn", { vehicle = vehicle }, math.random(3) > 1)
end

--- Changes which of the arena's keys are held. Its client then sends predicted inputs in every tick, through whatever
--- mishap comes next. The screen is drawn too, so that shots are rewound as they are for a real player.
function play.fight(client)
  if not client.node:call("builds").arena then return end
  for _, key in ipairs { "w", "a", "s", "d", "up", "down", "left", "right", "space" } do
    client.node:call("key", key, math.random(4) == 1)
  end
  client.node:call "screen"
end

function play.let_go(client) client.node:call "key" end

play.moves = { pay, pay, shape, shape, nudge, grip, type_line, use_screen, use_screen, use_screen, build_or_drive }

return play
