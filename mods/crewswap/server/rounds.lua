--- Starting and ending rounds.
local crew = require "server.crew"
local mw = require "moonwire"
local simulation = require "server.simulation"

local Character, Round = mw.entity "Character", mw.entity "Round"

local rounds = {}

--- Patches up the crew, and puts every player in their home.
local function reset()
  for character in Character:each() do
    crew.release(character)
    simulation.set_health(character, "fit")
  end
  for _, player in ipairs(mw.players()) do
    mw.schedule("board", player, nil)
    crew.place(player)
  end
  mw.refresh()
end

function rounds.start()
  local round = Round:get "round"
  round.number, round.running = round.number + 1, true
  reset()
  simulation.give_work()
end

function rounds.finish()
  Round:get("round").running = false
  crew.forget_roles()
  reset()
end

return rounds
