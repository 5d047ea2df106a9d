--- A line that is not a /command arrives as /say. Everything goes out by `tell`, so chat needs no client script.
local mw = require "moonwire"

---@type {text: string, style: string?}[]
local history = mw.keep "history"

---@param text string
---@param style string?
local function tell_everyone(text, style)
  for _, player in ipairs(mw.players()) do
    player:tell(text, style)
  end
end

---@param text string
---@param style string?
local function publish(text, style)
  tell_everyone(text, style)
  history[#history + 1] = { text = text, style = style }
  while #history > mw.settings.history do
    table.remove(history, 1)
  end
end

--- No player's name starts with "#", so nobody can pass for the operator.
---@param player Player?
---@return string
local function name_of(player) return player and player.name or "#server" end

mw.command(
  "/say <text:text>",
  { help = "Talk to everyone; the same as just typing." },
  function(player, args) publish(("%s: %s"):format(name_of(player), args.text), not player and "yellow" or nil) end
)

mw.command(
  "/me <text:text>",
  { help = "Say what you are doing." },
  function(player, args) publish(("* %s %s"):format(name_of(player), args.text), "magenta") end
)

mw.command("/w <to:player> <text:text>", { help = "Whisper to one player." }, function(player, args)
  args.to:tell(("%s whispers: %s"):format(name_of(player), args.text), "cyan")
  return ("You whisper to %s: %s"):format(args.to.name, args.text)
end)

---@param text string
local function announce(text)
  if mw.settings.announce and #mw.players() <= mw.settings.announce_up_to then tell_everyone(text, "grey") end
end

mw.on("join", function(player)
  for index = math.max(1, #history - mw.settings.history + 1), #history do
    player:tell(history[index].text, "dim")
  end
  announce(player.name .. " joined.")
end)

mw.on("leave", function(player, why)
  local how = why == "timeout" and "lost their connection" or why == "moved" and "went to another server" or "left"
  announce(("%s %s."):format(player.name, how))
end)

mw.fleet.subscribe("all", function(line, server) publish(("[%s] %s"):format(server, line), "blue") end)

mw.command("/all <text:text>", { help = "Talk to everyone on every server." }, function(player, args)
  local _, denial = mw.fleet.publish("all", ("%s: %s"):format(name_of(player), args.text))
  return denial and mw.deny(denial.reason, denial.text)
end)

mw.command("/server [name]", { help = "List the servers, or go to one." }, function(player, args)
  if args.name then
    if not player then return mw.deny("usage", "Only a player can change servers.") end
    if args.name:lower() == mw.fleet.name() then return mw.deny("here", "You are there already.") end
    mw.fleet.move(player, args.name)
    return ("Going to %s…"):format(args.name)
  end
  local servers, denial = mw.fleet.servers()
  if denial then return mw.deny(denial.reason, denial.text) end
  local parts = {}
  for index, server in ipairs(servers or {}) do
    local here = server.name == mw.fleet.name() and ", you are here" or ""
    parts[index] = ("%s (%d/%d%s)"):format(server.name, server.players, server.max_players, here)
  end
  return "Servers: " .. table.concat(parts, "; ")
end)

mw.fleet.on_stay(function(player, _, denial) player:tell("You stay here. " .. denial.text, "red") end)
