--- The operator's mute. The store has a key for the id of each silenced player, so that it outlasts a restart.
--- Like a ban, it is not undone by restoring a named save. A restore replaces the store, so entities hold a copy.
local mw = require "moonwire"

local Member, Silence = mw.entity "Member", mw.entity "Silence"

local NOTICE = mw.t "silenced_notice"

local silence = {}

---@param player Player
---@return boolean
function silence.is_on(player) return Silence:get(player.id) ~= nil end

--- Tells the server and the player whether they are silenced.
---@param player Player
function silence.apply(player)
  local member, is_on = Member:get(player.id), silence.is_on(player)
  mw.silence(player, is_on)
  if member then member.silenced = is_on end
end

---@param id integer
local function remember(id)
  if not Silence:get(id) then mw.show(Silence:spawn({}, id), {}) end
end

---@param player Player
---@param is_on boolean
function silence.set(player, is_on)
  local entity = Silence:get(player.id)
  if entity and not is_on then entity:despawn() end
  if is_on then remember(player.id) end
  mw.store.set(player.id, is_on and true or nil)
  silence.apply(player)
end

mw.on("load", function()
  for id in mw.store.each() do
    remember(id)
  end
end)

mw.on("ready", function(player)
  if silence.is_on(player) then player:tell(NOTICE, "red") end
end)

mw.on("forgotten", function(player) silence.set(player, false) end)

mw.on("restored", function()
  for id in mw.store.each() do
    if not Silence:get(id) then mw.store.delete(id) end
  end
  for entity in Silence:each() do
    mw.store.set(entity.key, true)
  end
end)

mw.command("/silence [who:account]", { by = "host", help = mw.t "help_silence" }, function(_, args)
  if args.who then
    silence.set(args.who, true)
    args.who:tell(NOTICE, "red")
    return mw.t("silenced", { who = args.who })
  end
  local names = {}
  for id in mw.store.each() do
    names[#names + 1] = ("%s (#%d)"):format(mw.player(id).name, id)
  end
  return mw.t(names[1] and "silenced_list" or "nobody_silenced", { names = table.concat(names, ", ") })
end)

mw.command("/unsilence <who:account>", { by = "host", help = mw.t "help_unsilence" }, function(_, args)
  if not silence.is_on(args.who) then return mw.deny("unknown", mw.t("not_silenced", { name = args.who })) end
  silence.set(args.who, false)
  args.who:tell(mw.t "unsilenced_notice", "green")
  return mw.t("unsilenced", { who = args.who })
end)

return silence
