--- Founding the company, and what only the host may do.
local actions = require "server.actions"
local business = require "server.business"
local mw = require "moonwire"
require "server.building"

local Company = mw.entity "Company"

actions.add_lock_commands()

local function found()
  if Company:get "company" then return end
  Company:spawn({ money = mw.settings.start_money, reputation = 10, time = 8 * 60 }, "company")
  business.make_offers()
end

mw.on("load", function()
  business.register_job { key = "technician", title = "Technician", glyph = "t", fee = 250, wage = 5 }
  found()
end)

---@param format string
---@param ... any
local function announce(format, ...) mw.broadcast("notice", { text = format:format(...) }) end

mw.on("saved", function(name) announce("The game was saved%s.", name and (' as "%s"'):format(name) or "") end)
mw.on("save_failed", function(name) announce('"%s" did not work; see the server\'s log.', name) end)
mw.on("restored", function(name)
  found() -- the save may be from before this mod was there
  announce('The save "%s" was loaded.', name)
end)

local function host_command(usage, help, run) mw.command(usage, { by = "host", help = help }, run) end

host_command("/save [name:text]", "Save now, or as a named save.", function(_, args) return mw.save(args.name) end)
host_command(
  "/load <name:text>",
  "Load a named save, for everyone.",
  function(_, args) return mw.restore(args.name) end
)

host_command("/saves", "List the named saves.", function()
  local names = {}
  for index, save in ipairs(mw.saves()) do
    names[index] = save.name
  end
  return names[1] and table.concat(names, ", ") or "There are no named saves."
end)

host_command("/pause", "Pause the game for everyone, or go on.", function(player)
  local news = mw.pause() and "The game goes on." or "The game is paused."
  announce(news)
  mw.pause(not mw.pause())
  return not player and news or nil
end)

host_command("/speed <times:int>", "Set the speed, from 1 to 8.", function(_, args)
  if args.times < 1 or args.times > 8 then return mw.deny("speed", "The speed is from 1 to 8.") end
  announce("The game runs at %d× speed.", args.times)
  mw.speed(args.times)
end)
