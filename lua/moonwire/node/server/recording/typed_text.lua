--- Keeps what players type out of the recording, since it may be a whisper or a password.
---
--- A command's number or switch is recorded as it is, and so is a word that the recording has anyway: a player's name,
--- a word in the mod's own files, or a key of its entities or its store. All else is *scrambled*: each letter and digit
--- is replaced by another of its kind. Equal texts stay equal, and a fault that depends on a text's length, punctuation
--- or encoding still shows in a replay.
local crypto = require "moonwire.crypto"
local sql = require "moonwire.node.store.sql"
local store_key = require "moonwire.sandbox.store_key"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"
local world = require "moonwire.sys.world"

--- A longer text is always scrambled.
local MAX_KNOWN_BYTES = 64

--- Each line may search this much of its mod's files.
local MAX_SEARCHED_BYTES = 256 * 1024

--- What a segment's memory is charged for each text that it remembers, beside its bytes.
local ENTRY_BYTES = 80

local IS_NUMBER = { int = true, float = true, number = true }

--- The first and the last code point that stand in for a character, by its length in bytes.
local LETTERS_OF_SIZE = { [2] = { 0x430, 0x44F }, [3] = { 0x3042, 0x3093 }, [4] = { 0x1F600, 0x1F637 } }

---@class mw.TypedText
---@field accounts mw.Accounts
---@field key string? random, so that nobody can test a guess at a text
local TypedText = {}
TypedText.__index = TypedText

---@param server mw.Server
---@return mw.TypedText
function TypedText.new(server) return setmetatable({ accounts = server.accounts }, TypedText) end

---@param self mw.TypedText
---@param typed string
---@return string
local function scramble(self, typed)
  self.key = self.key or crypto.random()
  local state = ("<i8"):unpack(crypto.mac(self.key, typed:lower()))
  local function draw(first, last)
    state = state * 6364136223846793005 + 1442695040888963407 -- Knuth's linear congruential generator
    return utf8.char(first + (state >> 33) % (last - first + 1))
  end
  local function replace(character)
    if LETTERS_OF_SIZE[#character] then return draw(table.unpack(LETTERS_OF_SIZE[#character])) end
    if character:find "%d" then return draw(0x30, 0x39) end
    return character:find "%u" and draw(0x41, 0x5A) or draw(0x61, 0x7A)
  end
  return (typed:gsub("[%w\x80-\xFF][\x80-\xBF]*", replace))
end

---@param files table<string, string>
---@param word string
---@return boolean
local function is_in_files(files, word)
  local room = MAX_SEARCHED_BYTES
  for _, path in ipairs(text.sorted_keys(files)) do
    local contents = #files[path] <= room and files[path] or ""
    local first, last = contents:find(word, 1, true)
    while first do
      local neighbours = contents:sub(first - 1, first - 1) .. contents:sub(last + 1, last + 1)
      if not neighbours:find "[%w_]" then return true end
      first, last = contents:find(word, last + 1, true)
    end
    room = room - #contents
  end
  return false
end

--- Whether a word is a key of the mod's entities or of its store: as it is, in lower case, or as a number.
---@param mod mw.Generation
---@param word string
---@return boolean
local function is_key(mod, word)
  local dependency, found = transaction.dependency(), nil
  for _, key in ipairs { word, word:lower(), word:find "^%d+$" and math.tointeger(tonumber(word)) } do
    local stored = store_key.encode(key)
    found = found or sql.value("SELECT 1 FROM store WHERE save = '' AND mod = ? AND key = ?", mod.name, { stored })
    for _, layout in pairs(mod.layout.tables) do
      found = found or world.get(layout.id, key)
    end
  end
  transaction.resume_after(dependency) -- no player learns of these reads, so no answer need wait for the disk
  return found ~= nil
end

---@param kind string the parameter's type
---@param word string
---@return boolean
local function is_of_closed_type(kind, word)
  if IS_NUMBER[kind] then return tonumber(word) ~= nil end
  if kind == "bool" then return text.booleans[word:lower()] ~= nil end
  if kind == "player" or kind == "account" then return word:find "^#%d+$" ~= nil end
  return kind:find "|" ~= nil and ("|%s|"):format(kind:lower()):find(("|%s|"):format(word:lower()), 1, true) ~= nil
end

--- A word that a segment has scrambled stays so, even once it is a key, because its replay knows it only that way.
---@param self mw.TypedText
---@param segment mw.Segment
---@param mod mw.Generation
---@param word string
---@return string
local function conceal_word(self, segment, mod, word)
  local scrambled = scramble(self, word)
  if #word > MAX_KNOWN_BYTES or scrambled == word or segment.scrambled[scrambled:lower()] then return scrambled end
  if is_key(mod, word) or self.accounts:find_by_name(word)[1] then return word end
  if not tonumber(word) and is_in_files(mod.snapshot.files, word) then return word end -- a PIN may be there by chance
  segment.scrambled[scrambled:lower()], segment.bytes = true, segment.bytes + #scrambled + ENTRY_BYTES
  return scrambled
end

--- Returns a command's arguments as a segment may record them, with their spaces and quotes.
---@param segment mw.Segment
---@param command mw.ListedCommand
---@param typed string what follows the command's name
---@return string
function TypedText:conceal(segment, command, typed)
  local parts = {}
  for _, parameter in ipairs(command.parameters) do
    local kind = parameter.type
    local word, rest = text.first_word(typed)
    if kind == "text" then
      word, rest = text.trim(typed), ""
    end
    if not word or word == "" and rest == "" then break end
    local before, after = assert(typed:find(word, 1, true))
    local recorded = is_of_closed_type(kind, word) and word or conceal_word(self, segment, command.mod, word)
    parts[#parts + 1], typed = typed:sub(1, before - 1) .. recorded .. typed:sub(after + 1, #typed - #rest), rest
  end
  return table.concat(parts) .. scramble(self, typed)
end

return TypedText
