--- `/mute` and `/unmute`, which the client runs itself. A mod may define the same names. Its command then runs as well,
--- so that the mod keeps working and yet cannot take the player's own mute away.
local find_named = require "moonwire.node.client.find_named"
local phrase = require "moonwire.shared.phrase"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.text"

local mute_commands = {}

---@type table<string, mw.Text> each command's line of help
mute_commands.HELP = { mute = phrase.built_in "mute_help", unmute = phrase.built_in "unmute_help" }

--- Finds a player who is online, or one who is muted and has left.
---@param voice mw.ClientVoice
---@param word string a name, in any spelling
---@return integer? id
---@return string? name
local function find_player(voice, word)
  local players = roster.players()
  for _, id in ipairs(text.sorted_keys(voice.muted)) do
    players[#players + 1] = roster.player(id)
  end
  local player = find_named(players, word)
  if not player then return nil end
  local id, name = roster.facts(player)
  return id, name
end

---@param voice mw.ClientVoice
---@param command "mute"|"unmute"
---@param rest string the line after the command
---@return boolean ok
---@return mw.Text answer
function mute_commands.run(voice, command, rest)
  local word = text.trim(rest)
  if word == "" then return false, phrase.built_in("mute_usage", { help = mute_commands.HELP[command] }) end
  local id, name = find_player(voice, word:match '^"(.+)"$' or word)
  if not id or not name then return false, phrase.built_in("mute_nobody", { name = word }) end
  if id == voice.running.me then return false, phrase.built_in "mute_self" end
  if command == "unmute" and not voice:is_muted(id) then
    return false, phrase.built_in("unmute_not_muted", { name = name })
  end
  local problem = voice:mute(id, command == "mute")
  if problem then return false, phrase.built_in("mute_failed", { name = name, why = problem }) end
  return true, phrase.built_in(command .. "_done", { name = name })
end

return mute_commands
