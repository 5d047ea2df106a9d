--- A line that is not a /command arrives as /say. Everything goes out by `tell`, so chat needs no client script.
local mw = require "moonwire"

---@type {text: string, style: string?}[]
local history = mw.keep "history"

---@param text Text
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
  { help = mw.t "help_say" },
  function(player, args) publish(("%s: %s"):format(name_of(player), args.text), not player and "yellow" or nil) end
)

mw.command(
  "/me <text:text>",
  { help = mw.t "help_me" },
  function(player, args) publish(("* %s %s"):format(name_of(player), args.text), "magenta") end
)

mw.command("/w <to:player> <text:text>", { help = mw.t "help_whisper" }, function(player, args)
  args.to:tell(mw.t("whispers", { who = name_of(player), text = args.text }), "cyan")
  return mw.t("whispered", { who = args.to, text = args.text })
end)

---@param text Phrase
local function announce(text)
  if mw.settings.announce and #mw.players() <= mw.settings.announce_up_to then tell_everyone(text, "grey") end
end

mw.on("join", function(player)
  for index = math.max(1, #history - mw.settings.history + 1), #history do
    player:tell(history[index].text, "dim")
  end
  announce(mw.t("joined", { who = player }))
end)

mw.on(
  "leave",
  function(player, why)
    announce(mw.t(why == "timeout" and "lost" or why == "moved" and "moved" or "left", { who = player }))
  end
)

mw.fleet.subscribe("all", function(line, server) publish(("[%s] %s"):format(server, line), "blue") end)

mw.command("/all <text:text>", { help = mw.t "help_all" }, function(player, args)
  local _, denial = mw.fleet.publish("all", ("%s: %s"):format(name_of(player), args.text))
  return denial and mw.deny(denial.reason, denial.text)
end)

mw.command("/server [name]", { help = mw.t "help_server" }, function(player, args)
  if args.name then
    if not player then return mw.deny("usage", mw.t "players_only") end
    if args.name:lower() == mw.fleet.name() then return mw.deny("here", mw.t "there_already") end
    mw.fleet.move(player, args.name)
    return mw.t("going", { server = args.name })
  end
  local servers, denial = mw.fleet.servers()
  if denial then return mw.deny(denial.reason, denial.text) end
  local parts = {}
  for index, server in ipairs(servers or {}) do
    local here = server.name == mw.fleet.name() and ", " .. mw.translate(mw.t "here", player) or ""
    parts[index] = ("%s (%d/%d%s)"):format(server.name, server.players, server.max_players, here)
  end
  return mw.t("servers", { list = table.concat(parts, "; ") })
end)

mw.fleet.on_stay(function(player, _, denial) player:tell(mw.t("staying", { why = denial.text }), "red") end)
