--- Turns a schema's names into C#'s, within one scope. Each starts with a capital, so none is a keyword.
local text = require "moonwire.text"

local OBJECT_MEMBERS = " Equals Finalize GetHashCode GetType MemberwiseClone ReferenceEquals ToString"

---@class mw.CSharpNames
---@field taken table<string, true>
---@field namespace string? if the scope is one
local Names = {}
Names.__index = Names

---@param reserved string? words that the scope already has
---@param namespace string?
---@return mw.CSharpNames
function Names.new(reserved, namespace)
  return setmetatable({ taken = text.word_set((reserved or "") .. OBJECT_MEMBERS), namespace = namespace }, Names)
end

--- Returns "hit_points" as "HitPoints", with underscores added until nothing else has that name.
---@param word string
---@param avoided string? further names, such as those of a type's own members
---@return string
function Names:take(word, avoided)
  local name, others = ("_" .. word):gsub("[_%-]+(%w?)", string.upper), text.word_set(avoided or "")
  if not name:find "^%a" then name = "_" .. name end
  while self.taken[name] or others[name] do
    name = name .. "_"
  end
  self.taken[name] = true
  return name
end

--- A type's name as it can be written anywhere, even where a property has the same name.
---@param name string
---@return string
function Names:qualify(name) return ("global::%s.%s"):format(self.namespace, name) end

return Names
