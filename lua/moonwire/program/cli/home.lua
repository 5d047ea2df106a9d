--- A player's folders, and the two lists of servers that are kept there.
---
--- `recent_servers` starts with "moonwire-recent 1". Each line is an address or an invite, and the server's name.
--- `known_servers` starts with "moonwire-servers 1". Each line is "host:port" and the key that the server had.
local files = require "moonwire.program.base.files"
local invite = require "moonwire.shared.invite"
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"
local uv = require "luv"

local MAX_RECENT = 10

local home = {}

---@param flags {home: string?}
---@return string data
---@return string cache
function home.folders(flags)
  if flags.home then return flags.home, flags.home .. "/cache" end
  return system.user_folders()
end

--- Lists the servers that the player has joined, newest first.
---@param folder string
---@return {target: mw.Target, name: string}[]
function home.recent(folder)
  local path, list = folder .. "/recent_servers", {}
  for index, line in ipairs(uv.fs_stat(path) and files.read_lines(path, "moonwire-recent") or {}) do
    local word, name = line.text:match "^(%S+)%s*(.*)$"
    local target, problem = invite.read(word)
    if not target then text.fail("%s:%d: %s", path, line.number, problem) end
    list[index] = index <= MAX_RECENT and { target = invite.without_old_pass(assert(target)), name = name } or nil
  end
  return list
end

--- Puts a server at the top of the recent ones.
---@param folder string
---@param target mw.Target
---@param name string
function home.remember(folder, target, name)
  local lines = { "moonwire-recent 1", invite.write(target) .. " " .. text.clean(name) }
  for _, old in ipairs(home.recent(folder)) do
    local is_same = (old.target.key or invite.write(old.target)) == (target.key or invite.write(target))
    lines[#lines + 1] = not is_same and #lines <= MAX_RECENT and invite.write(old.target) .. " " .. old.name or nil
  end
  files.replace(folder .. "/recent_servers", table.concat(lines, "\n") .. "\n")
end

--- Looks up the key that a server had when the player first joined it by this address.
---@param folder string
---@param address string
---@return string? key in hex
---@return string? place the line that holds it, for a message
function home.known_key(folder, address)
  local path = folder .. "/known_servers"
  for _, line in ipairs(uv.fs_stat(path) and files.read_lines(path, "moonwire-servers") or {}) do
    local known, key = line.text:match("^(%S+)%s+(" .. ("%x"):rep(64) .. ")$")
    if not known then text.fail('%s:%d: expected "host:port key"', path, line.number) end
    if known == address then return key:lower(), ("line %d of %s"):format(line.number, path) end
  end
end

---@param folder string
---@param address string
---@param key string in hex
function home.remember_key(folder, address, key)
  files.create(folder .. "/known_servers", "moonwire-servers 1\n")
  files.append(folder .. "/known_servers", ("\n%s %s\n"):format(address, key))
end

return home
