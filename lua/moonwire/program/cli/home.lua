--- A player's folders, and the servers that they joined last.
---
--- `recent_servers` starts with "moonwire-recent 1". Each line is an address or an invite, and the server's name.
local invite = require "moonwire.shared.invite"
local keys = require "moonwire.program.base.keys"
local text = require "moonwire.shared.text"
local uv = require "luv"

local MAX_RECENT = 10

local home = {}

---@param variable string
---@param fallback string within the user's home
---@return string
local function xdg_folder(variable, fallback)
  local base = os.getenv(variable)
  return (base and base:find "^/" and base or uv.os_homedir() .. "/" .. fallback) .. "/moonwire"
end

---@param flags {home: string?}
---@return string data
---@return string cache
function home.folders(flags)
  if flags.home then return flags.home, flags.home .. "/cache" end
  return xdg_folder("XDG_DATA_HOME", ".local/share"), xdg_folder("XDG_CACHE_HOME", ".cache")
end

--- Without a pass that has ended, a player still gets in wherever none is needed.
---@param target mw.Target
---@return mw.Target
function home.without_old_pass(target)
  if not target.pass or os.time() < invite.ends(target.pass) then return target end
  return { direct = target.direct, relay = target.relay, key = target.key }
end

--- Newest first.
---@param folder string
---@return {target: mw.Target, name: string}[]
function home.recent(folder)
  local path, list = folder .. "/recent_servers", {}
  for index, line in ipairs(uv.fs_stat(path) and keys.read(path, "moonwire-recent") or {}) do
    local word, name = line.text:match "^(%S+)%s*(.*)$"
    local target, problem = invite.read(word)
    if not target then text.fail("%s:%d: %s", path, line.number, problem) end
    list[index] = index <= MAX_RECENT and { target = home.without_old_pass(assert(target)), name = name } or nil
  end
  return list
end

---@param folder string
---@param target mw.Target
---@param name string
function home.remember(folder, target, name)
  local lines = { "moonwire-recent 1", invite.write(target) .. " " .. text.clean(name) }
  for _, old in ipairs(home.recent(folder)) do
    local is_same = (old.target.key or invite.write(old.target)) == (target.key or invite.write(target))
    lines[#lines + 1] = not is_same and #lines <= MAX_RECENT and invite.write(old.target) .. " " .. old.name or nil
  end
  keys.replace(folder .. "/recent_servers", table.concat(lines, "\n") .. "\n")
end

return home
