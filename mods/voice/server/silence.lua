--- The operator's mute. The store has a key for the id of each silenced player, so it outlasts a restart.
local mw = require "moonwire"

local Member = mw.entity "Member"

local silence = {}

---@param player Player
---@return boolean
function silence.is_on(player) return mw.store.get(player.id) ~= nil end

--- Brings the server into line with the store.
---@param player Player
function silence.apply(player)
  local member, is_on = Member:get(player.id), silence.is_on(player)
  mw.silence(player, is_on)
  if member then member.silenced = is_on end
end

---@param player Player
---@param is_on boolean
function silence.set(player, is_on)
  mw.store.set(player.id, is_on and true or nil)
  silence.apply(player)
end

mw.command("/silence [who:player]", { by = "host", help = "Stop a player being heard, or list those who are silenced." }, function(_, args)
  if args.who then
    silence.set(args.who, true)
    args.who:tell("You have been silenced: nobody can hear your voice.", "red")
    return args.who.name .. " is silenced."
  end
  local names = {}
  for id in mw.store.each() do
    names[#names + 1] = ("%s (#%d)"):format(mw.player(id).name, id)
  end
  return names[1] and "Silenced: " .. table.concat(names, ", ") or "Nobody is silenced."
end)

-- The argument is text and not a player, so that it can name somebody who is away.
mw.command("/unsilence <who:text>", { by = "host", help = "Let a silenced player be heard again." }, function(_, args)
  for id in mw.store.each() do
    local player = assert(mw.player(id))
    if args.who == "#" .. id or args.who:lower() == player.name:lower() then
      silence.set(player, false)
      player:tell("You can be heard again.", "green")
      return player.name .. " can be heard again."
    end
  end
  return mw.deny("unknown", ("Nobody called %s is silenced."):format(args.who))
end)

return silence
