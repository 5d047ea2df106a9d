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

mw.on("join", function(player)
  for index = math.max(1, #history - mw.settings.history + 1), #history do
    player:tell(history[index].text, "dim")
  end
  if mw.settings.announce then tell_everyone(player.name .. " joined.", "grey") end
end)

mw.on("leave", function(player, why)
  if mw.settings.announce then
    tell_everyone(player.name .. (why == "timeout" and " lost their connection." or " left."), "grey")
  end
end)
