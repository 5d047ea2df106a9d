--- The dashboard's tokens: the operator's, which is the key in `dashboard.key`, and one for each moderator. The file
--- `moderators` has only the hashes of those, each followed by its holder's name.
local crypto = require "moonwire.crypto"
local files = require "moonwire.program.base.files"
local keys = require "moonwire.program.base.keys"
local text = require "moonwire.text"
local uv = require "luv"

local FORMAT, MAX_MODERATORS, MAX_NAME_BYTES = "moonwire-moderators", 100, 64

---@class mw.Tokens
---@field path string of the moderators' file
---@field url string of the dashboard
---@field own string the operator's
---@field hashes table<string, string> by a moderator's name
local Tokens = {}
Tokens.__index = Tokens

---@param folder string the server's data
---@param url string
---@return mw.Tokens
function Tokens.new(folder, url)
  local self =
    { path = folder .. "/moderators", url = url, own = text.hex(keys.secret(folder .. "/dashboard.key")), hashes = {} }
  for _, line in ipairs(uv.fs_stat(self.path) and files.read_lines(self.path, FORMAT) or {}) do
    local hash, name = line.text:match "^(%x+)%s+(.+)$"
    if not text.is_hash(hash) then text.fail("%s:%d: this is not a hash and a name", self.path, line.number) end
    self.hashes[name] = hash
  end
  return setmetatable(self, Tokens)
end

--- Says whose a token is. Only hashes are compared, so the time that this takes reveals nothing about a token.
---@param token string
---@return boolean is_valid
---@return string? moderator
function Tokens:identify(token)
  local given = crypto.hash(token)
  for name, hash in pairs(self.hashes) do
    if hash == given then return true, name end
  end
  return given == crypto.hash(self.own)
end

--- Changes one moderator's hash, on the disk first.
---@param self mw.Tokens
---@param name string
---@param hash string?
local function save(self, name, hash)
  local lines = { FORMAT .. " 1", hash and hash .. " " .. name }
  for _, other in ipairs(text.sorted_keys(self.hashes)) do
    lines[#lines + 1] = other ~= name and self.hashes[other] .. " " .. other or nil
  end
  files.replace(self.path, table.concat(lines, "\n") .. "\n")
  self.hashes[name] = hash
end

-- These three answer `ctl moderator`, with a text and its data.

---@param name string
---@return string
---@return table
function Tokens:add(name)
  if #name > MAX_NAME_BYTES or name == "" or text.clean(text.trim(name)) ~= name then
    text.fail("a moderator's name is 1 to %d bytes of plain text", MAX_NAME_BYTES)
  end
  if self.hashes[name] then text.fail('%s has a token already; "moderator remove" withdraws it', name) end
  if #text.sorted_keys(self.hashes) >= MAX_MODERATORS then
    text.fail("there are %d moderators already", MAX_MODERATORS)
  end
  local token = text.hex(assert(uv.random(32)))
  save(self, name, crypto.hash(token))
  local url = self.url .. "#token=" .. token
  return url, { name = name, url = url, remarks = { ("give this to %s; it is not shown again"):format(name) } }
end

---@param name string
---@return string
---@return table
function Tokens:remove(name)
  if not self.hashes[name] then text.fail('"%s" is no moderator; there are: %s', name, text.choices(self.hashes)) end
  save(self, name, nil)
  return ("the token of %s is withdrawn"):format(name), { name = name }
end

---@return string
---@return table
function Tokens:list()
  local names = text.sorted_keys(self.hashes)
  return names[1] and table.concat(names, "\n") or "there are no moderators", { moderators = names }
end

return Tokens
