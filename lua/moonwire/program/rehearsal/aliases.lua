--- Gives the players of a scene new names, and takes the real ones out of its texts.
local lua_text = require "moonwire.shared.lua_text"
local text = require "moonwire.text"

--- Stands around a player's id in a text, where their account was.
local MARK = "\0account\0"

---@class mw.Aliases
---@field players table<integer, mw.ScenePlayer>
---@field names {folded: string, id: integer?}[] longest first; one without an id is of a player who takes no part
---@field numbers table<integer|string, integer> by id or by such a name, in the order of first use
---@field count integer
local Aliases = {}
Aliases.__index = Aliases

---@param scene mw.Scene
---@return mw.Aliases
function Aliases.new(scene)
  local names, is_listed = {}, {}
  for id, player in pairs(scene.players) do
    names[#names + 1], is_listed[player.name:lower()] = { folded = player.name:lower(), id = id }, true
  end
  for _, name in ipairs(scene.other_names) do
    names[#names + 1] = not is_listed[name:lower()] and { folded = name:lower() } or nil
  end
  table.sort(names, function(a, b) return #a.folded > #b.folded or #a.folded == #b.folded and a.folded < b.folded end)
  return setmetatable({ players = scene.players, names = names, numbers = {}, count = 0 }, Aliases)
end

---@param who integer|string
---@return string
function Aliases:name_of(who)
  if not self.numbers[who] then
    self.count = self.count + 1
    self.numbers[who] = self.count
  end
  return "Player" .. self.numbers[who]
end

---@param value string
---@param at integer
---@return boolean
local function is_in_word(value, at) return at > 0 and value:find("^[%w_\x80-\xFF]", at) ~= nil end

--- Replaces each name that stands as a word of its own, in any case.
---@param value string
---@param meet fun(id: integer)? hears of each player who is named
---@return string
function Aliases:replace(value, meet)
  local folded, parts, at = value:lower(), {}, 1
  while at <= #value do
    local part, size = value:sub(at, at), 1
    for _, name in ipairs(is_in_word(value, at - 1) and {} or self.names) do
      if folded:sub(at, at + #name.folded - 1) == name.folded and not is_in_word(value, at + #name.folded) then
        if meet and name.id then meet(name.id) end
        part, size = self:name_of(name.id or name.folded), #name.folded
        break
      end
    end
    parts[#parts + 1], at = part, at + size
  end
  return table.concat(parts)
end

--- Writes a text as Lua. Where it has a player's account, the code asks the spec's server for the stand-in's.
---@param value string
---@param variable_of fun(id: integer): string the code for a player's client
---@return string
function Aliases:write(value, variable_of)
  local pieces = {}
  for _, id in ipairs(#value >= 64 and text.sorted_keys(self.players) or {}) do
    value = value:gsub(self.players[id].account, MARK .. id .. MARK)
  end
  for piece, id in (value .. MARK .. MARK):gmatch("(.-)" .. MARK .. "(%d*)" .. MARK) do
    if piece ~= "" or value == "" then pieces[#pieces + 1] = lua_text.string(self:replace(piece, variable_of)) end
    if id ~= "" then
      pieces[#pieces + 1] = ("server:player(%s.name).account"):format(variable_of(tonumber(id) --[[@as integer]]))
    end
  end
  return table.concat(pieces, " .. ")
end

return Aliases
