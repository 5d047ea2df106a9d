--- Renders phrases from the locale files of the mods that run on this node.
local built_in = require "moonwire.shared.locale.built_in"
local files = require "moonwire.shared.locale.files"
local language = require "moonwire.shared.language"
local phrase = require "moonwire.shared.phrase"
local render = require "moonwire.shared.locale.render"

---@alias mw.Translations table<string, table<string, mw.LocaleEntry>> Moonwire's messages, by language and key

---@class mw.Translator
---@field running mw.Running
---@field language string? on a client, its player's
---@field received mw.Translations from the server, on a client that runs none of its mods
---@field find mw.FindEntry
local Translator = {}
Translator.__index = Translator

--- Finds a mod's translation of one of Moonwire's messages. A later mod's comes first.
---@param self mw.Translator
---@param key string
---@param tag string
---@return mw.LocaleEntry?
local function find_supplied(self, key, tag)
  for index = #self.running.list, 1, -1 do
    local mod = self.running.list[index]
    local entry = mod.locale.built_in[tag] and mod.locale.built_in[tag].entries[key]
    local is_players_own = not mod.ids and mod.snapshot.manifest.side == "client"
    if entry and (is_players_own or not built_in.is_protected(key)) then return entry end
  end
  return self.received[tag] and not built_in.is_protected(key) and self.received[tag][key] or nil
end

--- Finds a key in a language or its parents.
---@param mod mw.Generation
---@param key string
---@param tag string?
---@return mw.LocaleEntry? entry
---@return string? tag
local function find_own(mod, key, tag)
  if not tag then return nil end
  local entry = mod.locale.own[tag] and mod.locale.own[tag].entries[key]
  if entry then return entry, tag end
  return find_own(mod, key, language.parent(tag))
end

---@param node mw.Node
---@return mw.Translator
function Translator.new(node)
  local self = setmetatable({ running = node.running, received = {} }, Translator)
  local function supplied(key, tag) return find_supplied(self, key, tag) end

  function self.find(name, key, reader)
    if name == phrase.BUILT_IN then return built_in.find(key, reader, supplied) end
    local mod = self.running:newest(name)
    if not mod then return nil end
    local entry, tag = find_own(mod, key, reader)
    if entry then return entry, tag end
    return find_own(mod, key, mod.snapshot.manifest.language)
  end

  return self
end

---@param given mw.Text
---@param reader string? their language; nil for the default language of each phrase's mod
---@return string
function Translator:render(given, reader) return render(given, reader, self.find) end

--- Renders a text for this node's own reader: a client's player, or a server's operator.
---@param given mw.Text
---@return string
function Translator:show(given) return render(given, self.language, self.find) end

--- Gathers what the mods supply of Moonwire's messages for a reader, to send to a client that does not have the mods.
---@param reader string?
---@return mw.Translations
function Translator:supplied_for(reader)
  local tags, all = { [language.DEFAULT] = true }, {}
  while reader do
    tags[reader], reader = true, language.parent(reader)
  end
  for _, mod in ipairs(self.running.list) do
    for tag in pairs(tags) do
      for key, entry in pairs(mod.locale.built_in[tag] and mod.locale.built_in[tag].entries or {}) do
        all[tag] = all[tag] or {}
        all[tag][key] = assert(built_in.shipped(language.DEFAULT))[key] and entry
      end
    end
  end
  return all
end

--- Takes what a server's `supplied_for` returned.
---@param given any
---@return boolean is_sound
function Translator:receive(given)
  if type(given) ~= "table" then return false end
  for _, entries in pairs(given) do
    if type(entries) ~= "table" then return false end
    for _, entry in pairs(entries) do
      if files.entry_problem(entry) then return false end
    end
  end
  self.received = given
  return true
end

return Translator
