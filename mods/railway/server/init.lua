--- What crews and the host can do.
local line = require "server.line"
local mw = require "moonwire"
local physics = require "shared.physics"
local tune_radios = require "server.radio"

local crew = mw.import "crew"
local Switch = mw.entity "Switch"

mw.on("load", function()
  if Switch:get "west" then return end
  Switch:spawn({}, "west")
  Switch:spawn({}, "east")
  line.set_cell("landslide", false)
  line.add_train(2)
  local express = assert(line.add_train(3))
  for _, input in ipairs(physics.START_UP) do
    express[input] = true
  end
  express.cab, express.lights, express.throttle = "front", true, 4
end)

-- A player who boards a cab leaves any other that they were in.
mw.on("crew.claimed", function(player, boarded)
  local is_loco = {}
  for loco in mw.entity("Vehicle"):each { kind = "loco" } do
    is_loco[loco] = true
  end
  for _, other in ipairs(is_loco[boarded] and crew.claims(player) or {}) do
    if other ~= boarded and is_loco[other] then crew.release(player, other) end
  end
end)

mw.handle("operate", function(_, msg)
  for input, value in pairs(msg) do
    if input ~= "vehicle" then msg.vehicle[input] = value end
  end
  if msg.radio then tune_radios() end
end)

mw.handle("drive", function(_, msg)
  msg.vehicle.throttle, msg.vehicle.brakes = msg.throttle, msg.brakes
end)
mw.handle("horn", function(_, msg) msg.vehicle.horn = mw.held("horn", msg.vehicle) end)

mw.handle("throw", function(_, msg)
  if line.is_locked(msg.switch) then return mw.deny("locked", "A train is on that switch.") end
  msg.switch.lane = msg.switch.lane == "main" and "loop" or "main"
end)

--- Defines an action for the host, both as a request and as a command.
---@param name string
---@param usage string
---@param help string
---@param act fun(args: table): string|Denial the news
local function dispatch(name, usage, help, act)
  local function run(_, args)
    local news = act(args)
    if type(news) ~= "string" then return news end
    mw.broadcast("news", { text = news })
  end
  mw.handle(name, run)
  mw.command(("/%s %s"):format(name, usage), { by = "host", help = help }, run)
end

dispatch("weather", "<kind:clear|rain|snow>", "Change the grip of the rails.", function(args)
  mw.settings.weather = args.kind
  return ("The weather turns to %s."):format(args.kind)
end)

dispatch("trigger", "<scenario:landslide|reopen>", "Close the hill section, or open it.", function(args)
  line.set_cell("landslide", args.scenario == "landslide")
  return args.scenario == "landslide" and "A landslide has closed the hill." or "The hill is open again."
end)

dispatch("train", "[coaches:int]", "Put another train on the line.", function(args)
  local coaches = args.coaches or 2
  if coaches < 0 or coaches > 4 then return mw.deny("length", "A train has 0 to 4 coaches.") end
  local loco = line.add_train(coaches)
  if not loco then return mw.deny("no-room", "There is no room for another train just now.") end
  return ("The %s is on the line."):format(loco.parent.name)
end)
