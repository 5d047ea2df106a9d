--- Finds Moonwire's own messages, in the languages that it is shipped with and those that mods supply.
local language = require "moonwire.shared.language"

--- Each is loaded only when somebody reads it.
local SHIPPED = { en = "moonwire.shared.locale.messages.en", de = "moonwire.shared.locale.messages.de" }

local built_in = {}

--- Returns the messages that Moonwire itself has for exactly this language.
---@param tag string
---@return table<string, mw.LocaleEntry>?
function built_in.shipped(tag) return SHIPPED[tag] and (require(SHIPPED[tag])) end

--- Whether a message tells a player about their microphone or about a server's key. A server must not reword those.
---@param key string
---@return boolean
function built_in.is_protected(key) return (key:find "^microphone_" or key:find "^key_") ~= nil end

--- Tries the reader's language, its parents and English. In each, a supplied text comes before the shipped one.
---@param key string
---@param reader string?
---@param supplied (fun(key: string, tag: string): mw.LocaleEntry?)?
---@return mw.LocaleEntry? entry
---@return string? tag the language that it is in
function built_in.find(key, reader, supplied)
  local tag = reader or language.DEFAULT
  local entry = supplied and supplied(key, tag) or SHIPPED[tag] and built_in.shipped(tag)[key]
  if entry or tag == language.DEFAULT then return entry, tag end
  return built_in.find(key, language.parent(tag), supplied)
end

return built_in
