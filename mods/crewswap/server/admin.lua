--- Commands for the host, admins and the operator.
local crew = require "server.crew"
local mw = require "moonwire"
local rounds = require "server.rounds"
local simulation = require "server.simulation"

local Round = mw.entity "Round"

mw.command("/round <action:start|end>", { by = "host", help = mw.t "help_round" }, function(_, args)
  local round, starting = Round:get "round", args.action == "start"
  if round.running == starting then return mw.deny("round", mw.t(starting and "round_running" or "round")) end
  (starting and rounds.start or rounds.finish)()
  return mw.t(starting and "round_begun" or "round_ended", { number = round.number })
end)

mw.command("/traitor <who:player> <is:bool>", { by = "host", help = mw.t "help_traitor" }, function(_, args)
  crew.record(args.who).traitor = args.is
  args.who:tell(mw.t(args.is and "made_traitor" or "made_loyal"), "magenta")
  return mw.t(args.is and "is_traitor" or "is_loyal", { who = args.who })
end)

--- A command whose first argument names a character.
---@param usage string
---@param help Phrase
---@param act fun(character: crewswap.Character, args: table): Phrase|Denial
local function character_command(usage, help, act)
  mw.command(usage, { by = "host", help = help }, function(player, args)
    local character = crew.find(args.name, player)
    if not character then return mw.deny("invalid", mw.t("unknown", { name = args.name })) end
    return act(character, args)
  end)
end

character_command("/owner <name> [who:player]", mw.t "help_owner", function(character, args)
  character.owner = args.who
  return mw.t("owned", { name = character.name, who = args.who or mw.t "nobody" })
end)

character_command("/sethome <name> [who:player]", mw.t "help_sethome", function(character, args)
  if not character.crew then return mw.deny("invalid", mw.t("not_crew", { name = character.name })) end
  local old = args.who and crew.home(args.who)
  if old then old.home = nil end
  character.home = args.who
  return mw.t("housed", { name = character.name, who = args.who or mw.t "nobody" })
end)

for verb, health in pairs { injure = "unconscious", kill = "dead", revive = "fit" } do
  character_command(("/%s <name:text>"):format(verb), mw.t("help_" .. verb), function(character)
    simulation.set_health(character, health)
    return mw.t("is_" .. health, { name = character.name })
  end)
end

character_command("/bot <name:text>", mw.t "help_bot", function(character)
  crew.release(character)
  return mw.t("run_by_bot", { name = character.name })
end)

character_command("/talk <name:text>", mw.t "help_talk", function(character)
  simulation.start_talking(character)
  return mw.t("is_talking", { name = character.name })
end)
