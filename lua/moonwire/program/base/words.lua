--- The program's own words to a player, in that player's language.
local built_in = require "moonwire.shared.locale.built_in"
local language = require "moonwire.shared.language"
local phrase = require "moonwire.shared.phrase"
local render = require "moonwire.shared.locale.render"

local words = {
  language = nil, ---@type string?
  --- While a game is on, its node renders the words, since its mods may supply more languages.
  session = nil, ---@type {node: mw.CoreNode}?
}

--- Sets the player's language, from the command line or else the environment.
---@param flag string?
function words.choose_language(flag) words.language = language.parse(flag) or language.from_environment(os.getenv) end

local function find(_, key, reader) return built_in.find(key, reader) end

--- Returns one of the messages that shared/locale/messages/en.lua lists.
---@param key string
---@param values table<string, string|number>?
---@return string
function words.say(key, values)
  local message = phrase.built_in(key, values)
  return words.session and words.session.node:call("translate", message) or render(message, words.language, find)
end

return words
