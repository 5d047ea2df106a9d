--- A line that is not a /command arrives as /say. Everything goes out by `tell`, so chat needs no client script.
local mw = require "moonwire"

local SWEEP_EVERY_S = 10

---@alias ChatLine {text: string, style: string?, is_for_all: boolean?, speaker: Player?}

local outside = mw.keep "history" ---@type ChatLine[] what those in no room have heard
local inside = mw.keep "rooms" ---@type table<Entity, ChatLine[]> likewise for each room in which somebody has spoken

---@param players Player[]
---@param text Text
---@param style string?
local function tell(players, text, style)
  for _, player in ipairs(players) do
    player:tell(text, style)
  end
end

--- A room in which nobody has spoken has heard only what was said to all.
---@param room Entity?
---@return ChatLine[]
local function history_of(room)
  if not room or inside[room] then return room and inside[room] or outside end
  local lines = {}
  for _, line in ipairs(outside) do
    if line.is_for_all then lines[#lines + 1] = line end
  end
  return lines
end

---@param history ChatLine[]
---@param line ChatLine
local function remember(history, line)
  history[#history + 1] = line
  while #history > mw.settings.history do
    table.remove(history, 1)
  end
end

--- Rooms are other mods' entities, so their despawns have to be looked for.
mw.every(SWEEP_EVERY_S, function()
  for room in pairs(inside) do
    if not room.exists then inside[room] = nil end
  end
end)

---@param text string
---@param style string?
local function publish_to_all(text, style)
  local line = { text = text, style = style, is_for_all = true }
  tell(mw.players(), text, style)
  remember(outside, line)
  for _, history in pairs(inside) do
    remember(history, line)
  end
end

--- A player is heard in their own room, and the operator in all.
---@param speaker Player?
---@param text string
---@param style string?
local function publish(speaker, text, style)
  if not speaker then return publish_to_all(text, style) end
  local room = mw.room(speaker)
  local history = history_of(room)
  tell(mw.players(room), text, style)
  remember(history, { text = text, style = style, speaker = speaker })
  if room then inside[room] = history end
end

--- No player's name starts with "#", so nobody can pass for the operator.
---@param player Player?
---@return string
local function name_of(player) return player and player.name or "#server" end

mw.command("/say <text:text>", { help = mw.t "help_say" }, function(player, args)
  local style = not player and "yellow" or nil
  publish(player, ("%s: %s"):format(name_of(player), args.text), style)
end)

mw.command(
  "/me <text:text>",
  { help = mw.t "help_me" },
  function(player, args) publish(player, ("* %s %s"):format(name_of(player), args.text), "magenta") end
)

mw.command("/w <to:player> <text:text>", { help = mw.t "help_whisper" }, function(player, args)
  args.to:tell(mw.t("whispers", { who = name_of(player), text = args.text }), "cyan")
  return mw.t("whispered", { who = args.to, text = args.text })
end)

---@param text Phrase
local function announce(text)
  if mw.settings.announce and #mw.players() <= mw.settings.announce_up_to then tell(mw.players(), text, "grey") end
end

mw.on("join", function(player)
  local history = history_of(mw.room(player))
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

--- A line of /all comes back from the fleet as text, so it is known by its speaker's name.
---@param history ChatLine[]
---@param player Player
local function erase_lines(history, player)
  for index = #history, 1, -1 do
    local line = history[index]
    if line.speaker == player or line.is_for_all and line.text:find(("] %s: "):format(player.name), 1, true) then
      table.remove(history, index)
    end
  end
end

mw.on("forgotten", function(player)
  erase_lines(outside, player)
  for _, history in pairs(inside) do
    erase_lines(history, player)
  end
end)

--- A server that is in no fleet is named "local", which would read as the opposite of what /all does.
mw.fleet.subscribe(
  "all",
  function(line, server) publish_to_all(("[%s] %s"):format(server == "local" and "all" or server, line), "blue") end
)

mw.command("/all <text:text>", { help = mw.t "help_all" }, function(player, args)
  local _, denial = mw.fleet.publish("all", ("%s: %s"):format(name_of(player), args.text))
  return denial
end)

mw.command("/server [name]", { help = mw.t "help_server" }, function(player, args)
  if args.name then
    if not player then return mw.deny("usage", mw.t "players_only") end
    if args.name:lower() == mw.fleet.name() then return mw.deny("here", mw.t "there_already") end
    mw.fleet.move(player, args.name)
    return mw.t("going", { server = args.name })
  end
  local servers, denial = mw.fleet.servers()
  if denial then return denial end
  local parts = {}
  for index, server in ipairs(servers or {}) do
    local here = server.name == mw.fleet.name() and ", " .. mw.translate(mw.t "here", player) or ""
    parts[index] = ("%s (%d/%d%s)"):format(server.name, server.players, server.max_players, here)
  end
  return mw.t("servers", { list = table.concat(parts, "; ") })
end)

mw.fleet.on_stay(function(player, _, denial) player:tell(mw.t("staying", { why = denial.text }), "red") end)
