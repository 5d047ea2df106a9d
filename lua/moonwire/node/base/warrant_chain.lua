--- A game's *chain* lists the warrants by which it came from its first host, the *founder*, to its present one.
--- A client files what a game's mods store under the founder's key. So that stays with the game from host to host, and
--- a server that the game was never entrusted to cannot reach it.
local text = require "moonwire.text"
local warrant = require "moonwire.node.base.warrant"

---@alias mw.WarrantChain {host: string, warrant: mw.Warrant}[] each earlier host's key, and its warrant for the next

local warrant_chain = { MAX_HOSTS = 100 }

--- Checks a chain from the network or from a database.
---@param value any
---@param host_key string of the server that it should lead to, in hex
---@return string? founder_key nil if it does not lead there
function warrant_chain.founder(value, host_key)
  if type(value) ~= "table" or #value >= warrant_chain.MAX_HOSTS then return nil end
  for index = #value, 1, -1 do
    local link = value[index]
    local is_signed = type(link) == "table" and text.is_hash(link.host) and warrant.is_from(link.warrant, link.host)
    if not is_signed or link.warrant.key ~= host_key then return nil end
    host_key = link.host
  end
  return host_key
end

--- Returns the chain of a host's successor. If that has hosted the game before, it is the one that it had then, so a
--- game that goes back and forth among friends has a short one.
---@param own mw.WarrantChain the host's
---@param host_key string
---@param issued {key: string} the successor's warrant
---@return mw.WarrantChain
function warrant_chain.extend(own, host_key, issued)
  local links = table.move(own, 1, #own, 1, {})
  table.insert(links, { host = host_key, warrant = issued })
  for index, link in ipairs(links) do
    if link.host == issued.key then return table.move(links, 1, index - 1, 1, {}) end
  end
  return links
end

return warrant_chain
