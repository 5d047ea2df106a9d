--- Commands for the host, admins and the operator.
local crew = require "server.crew"
local mw = require "moonwire"
local rounds = require "server.rounds"
local simulation = require "server.simulation"

local Round = mw.entity "Round"

mw.command("/round <action:start|end>", { by = "host", help = "Start or end a round." }, function(_, args)
  local round, starting = Round:get "round", args.action == "start"
  if round.running == starting then
    return mw.deny("round", starting and "A round is already running." or "No round is running.")
  end
  (starting and rounds.start or rounds.finish)()
  return ("Round %d has %s."):format(round.number, starting and "begun" or "ended")
end)

mw.command("/traitor <who:player> <is:bool>", { by = "host", help = "Give or take the secret role." }, function(_, args)
  crew.record(args.who).traitor = args.is
  args.who:tell(args.is and "You are a traitor. Tell nobody." or "You are no longer a traitor.", "magenta")
  return ("%s is %s traitor."):format(args.who.name, args.is and "a" or "not a")
end)

--- A command whose first argument names a character.
---@param usage string
---@param help string
---@param act fun(character: crewswap.Character, args: table): string|Denial
local function character_command(usage, help, act)
  mw.command(usage, { by = "host", help = help }, function(_, args)
    local character = crew.find(args.name)
    if not character then return mw.deny("invalid", ('Nobody aboard is called "%s".'):format(args.name)) end
    return act(character, args)
  end)
end

character_command("/owner <name> [who:player]", "Set a character's owner, or clear it.", function(character, args)
  character.owner = args.who
  return ("%s belongs to %s."):format(character.name, args.who and args.who.name or "nobody")
end)

character_command(
  "/sethome <name> [who:player]",
  "Make a character a player's home, or nobody's.",
  function(character, args)
    if not character.crew then return mw.deny("invalid", character.name .. " is not crew.") end
    local old = args.who and crew.home(args.who)
    if old then old.home = nil end
    character.home = args.who
    return ("%s is the home of %s."):format(character.name, args.who and args.who.name or "nobody")
  end
)

for verb, health in pairs { injure = "unconscious", kill = "dead", revive = "fit" } do
  character_command(("/%s <name:text>"):format(verb), ("Make a character %s."):format(health), function(character)
    simulation.set_health(character, health)
    return ("%s is %s."):format(character.name, health)
  end)
end

character_command("/bot <name:text>", "Have a bot take over a character.", function(character)
  crew.release(character)
  return ("A bot runs %s."):format(character.name)
end)

character_command("/talk <name:text>", "Draw a character into a short conversation.", function(character)
  simulation.start_talking(character)
  return character.name .. " is talking."
end)
