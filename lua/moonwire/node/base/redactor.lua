--- Replaces the values of `secret` settings in a text, so that a script which prints one, or raises with one, does not
--- give it away.
local MASK = "[secret]"

--- A run of this many bytes of a secret is hidden too, since a text may have been cut short or taken apart.
local FRAGMENT_BYTES = 12

---@class mw.Redactor
---@field values table<string, true> every secret that this node has seen; a script may still hold a former one
---@field fragments table<string, true>
local Redactor = {}
Redactor.__index = Redactor

---@return mw.Redactor
function Redactor.new() return setmetatable({ values = {}, fragments = {} }, Redactor) end

--- Adds a secret. If it is a URL, its host stays readable outside it, because the operator must be told to list that.
---@param value string
function Redactor:add(value)
  if value == "" or self.values[value] then return end
  self.values[value] = true
  local authority, rest = value:match "^%a+://([^/?#]*)(.*)$"
  for _, part in ipairs(authority and { rest, authority:match "^(.*)@" } or { value }) do
    if #part >= FRAGMENT_BYTES then self.values[part] = true end
    for first = 1, #part - FRAGMENT_BYTES + 1 do
      self.fragments[part:sub(first, first + FRAGMENT_BYTES - 1)] = true
    end
  end
end

---@param self mw.Redactor
---@param message string
---@param only_whole boolean?
---@return table<integer, integer> spans the last byte of each, by its first
local function find_spans(self, message, only_whole)
  local spans = {}
  for first = 1, only_whole and 0 or #message - FRAGMENT_BYTES + 1 do
    local last = first + FRAGMENT_BYTES - 1
    if self.fragments[message:sub(first, last)] then spans[first] = last end
  end
  for value in pairs(self.values) do
    local first, last = message:find(value, 1, true)
    while first do
      spans[first] = math.max(spans[first] or 0, last)
      first, last = message:find(value, first + 1, true)
    end
  end
  return spans
end

---@param message string
---@param spans table<integer, integer>
---@return string
local function mask(message, spans)
  if not next(spans) then return message end
  local parts, done = {}, 0
  for first = 1, #message do
    if spans[first] then
      if first > done then parts[#parts + 1] = message:sub(done + 1, first - 1) .. MASK end
      done = math.max(done, spans[first])
    end
  end
  return table.concat(parts) .. message:sub(done + 1)
end

--- Returns a text without the secrets in it, or likewise a table. A table that has none is returned as it is.
---@generic T
---@param value T
---@param only_whole boolean? for a player, who could otherwise have guesses echoed, and learn a secret byte by byte
---@return T
function Redactor:redact(value, only_whole)
  if not next(self.values) then return value end
  if type(value) == "string" then return mask(value, find_spans(self, value, only_whole)) end
  if type(value) ~= "table" then return value end
  local result, has_changed = {}, false
  for key, part in pairs(value) do
    local new_key, new_part = self:redact(key, only_whole), self:redact(part, only_whole)
    result[new_key], has_changed = new_part, has_changed or new_key ~= key or not rawequal(new_part, part)
  end
  local metatable = getmetatable(value)
  return has_changed and setmetatable(result, type(metatable) == "table" and metatable or nil) or value
end

return Redactor
