--- What players can do. The rules themselves are in shared/rules.lua.
local crew = require "server.crew"
local mw = require "moonwire"
local rounds = require "server.rounds"
local rules = require "shared.rules"
require "server.admin"

local Character, Round = mw.entity "Character", mw.entity "Round"

local SCRIPTS_HINT_S = 90

mw.wording { inactive = mw.t "inactive" }

mw.on("load", function()
  if Round:get "round" then return end
  Round:spawn({}, "round")
  crew.populate()
  rounds.start()
end)

mw.view(Character, "free", function(character, player) return rules.is_free(character, player, mw.settings) end)
mw.view(Round, "switched_at", function(_, player) return crew.record(player).switched_at end)

mw.on("join", function(player)
  mw.schedule("board", player, mw.settings.boarding)
  if player:status() == "none" then mw.schedule("hint", player, SCRIPTS_HINT_S) end
end)

-- A schedule survives a crash and a connection does not, so the player may be offline when this fires.
mw.on("board", function(player)
  if player.online then crew.place(player) end
end)
mw.on("hint", function(player) player:tell(mw.t "no_scripts", "yellow") end)

mw.on("leave", function(player)
  crew.release(crew.current(player))
  crew.record(player).placed = false
  mw.schedule("board", player, nil)
  mw.schedule("hint", player, nil)
end)

-- A client with the mod names the new character by itself. Any other has to be told.
Character:on("change", function(character, field, old)
  if field ~= "controller" then return end
  local new = character.controller
  if new and new:status() == "none" then new:tell(mw.t("switched", { name = character.name }), "green") end
  if old and old:status() == "none" and not crew.current(old) then old:tell(mw.t "released", "yellow") end
end)

---@param reason string?
---@param wording crewswap.Wording?
---@return Denial?
local function to_denial(reason, wording)
  return reason and wording and mw.deny(reason, mw.t(wording.key, wording.values)) or nil
end

---@param player Player
---@return Denial?
local function release(player)
  local current = crew.current(player)
  if not current then return mw.deny("spectating", mw.t "released") end
  crew.release(current)
end

--- Returns a spectator to their home. It is refused wherever it would bypass boarding, a secret role or the cooldown.
---@param player Player
---@return Denial?
local function go_home(player)
  local record = crew.record(player)
  local reason = not record.placed and "joining" or crew.current(player) and "playing" or record.traitor and "traitor"
  if reason then return mw.deny(reason, mw.t(reason)) end
  return to_denial(rules.local_denial(nil, record.switched_at, mw.now(), mw.settings))
    or to_denial(crew.go_home(player))
end

mw.handle("swap", function(player, msg) return to_denial(crew.swap(player, msg.target)) end)
mw.handle("release", release)
mw.handle("go_home", go_home)

--- A command that only a player can give. A denial reaches the screen too, where there is a script to put it there.
---@param usage string
---@param help Phrase
---@param act fun(player: Player, args: table): Denial?
local function player_command(usage, help, act)
  mw.command(usage, { help = help }, function(player, args)
    if not player then return mw.deny("invalid", mw.t "players_only") end
    local denial = act(player, args)
    if not denial or player:status() ~= "ready" then return denial end
    mw.send(player, "refused", { text = mw.translate(assert(denial.text), player) })
  end)
end

player_command(
  "/swap <name:text>",
  mw.t "help_swap",
  function(player, args) return to_denial(crew.swap(player, crew.find(args.name, player))) end
)
player_command("/release", mw.t "help_release", release)
player_command("/home", mw.t "help_home", go_home)

mw.command("/crew", { help = mw.t "help_crew" }, function(player)
  local function say(key) return mw.translate(mw.t(key), player) end
  local lines = { say "crew_list" }
  for _, character in ipairs(crew.list { crew = true }) do
    local state = character.controller and character.controller.name
      or character.health ~= "fit" and say(character.health)
      or player and rules.is_free(character, player, mw.settings) and say "free"
      or say "bot"
    lines[#lines + 1] = ("%s, %s (%s)"):format(character.name, say(character.job), state)
  end
  return table.concat(lines, "\n")
end)
