--- Lets each player choose their colours, and shares them with `mw.peer`. The server only passes the messages on.
local mw = require "moonwire"

local PARTS = { "hair", "shirt", "trousers", "shoes" }
local PALETTE = { "red", "yellow", "green", "cyan", "blue", "magenta", "grey", "normal" }

---@param colour any
---@return integer?
local function place_of(colour)
  for place, known in ipairs(PALETTE) do
    if known == colour then return place end
  end
end

--- Returns a clean copy of some colours, or nil. They come from another client or an old version, so they may be
--- anything.
---@param colours any
---@return string[]?
local function checked(colours)
  local copy = {}
  for index = 1, #PARTS do
    if type(colours) ~= "table" or not place_of(colours[index]) then return nil end
    copy[index] = colours[index]
  end
  return copy
end

local mine = checked(mw.store.get "colours") or { "yellow", "blue", "grey", "red" }
local theirs = mw.keep "theirs" ---@type table<Player, string[]>
local unshared = false

---@param to Player?
local function share(to) unshared = not pcall(mw.peer.send, "colours", mine, to) or (unshared and to ~= nil) end

mw.peer.on("colours", function(from, colours) theirs[from] = checked(colours) end)
mw.peer.on_ready(share)
mw.on("leave", function(player) theirs[player] = nil end)

-- A send is refused when it is over the rate, or the server passes none on.
mw.every(1, function()
  if unshared then share() end
end)

---@param colours string[]
local function wear(colours)
  mw.store.set("colours", colours)
  mine = colours
  share()
end

mw.command("/colours <hair> <shirt> <trousers> <shoes>", { help = "Pick your four colours." }, function(_, args)
  local colours = checked { args.hair, args.shirt, args.trousers, args.shoes }
  if not colours then return "The colours are: " .. table.concat(PALETTE, ", ") end
  wear(colours)
  return "You wear " .. table.concat(colours, ", ") .. (unshared and ". Others cannot be told just now." or ".")
end)

mw.ui.panel("Colours", function()
  local rows = {}
  for index, part in ipairs(PARTS) do
    local function cycle()
      local colours = mw.copy(mine)
      colours[index] = PALETTE[place_of(mine[index]) % #PALETTE + 1]
      wear(colours)
    end
    rows[index] = { text = "██ " .. part, note = mine[index], style = mine[index], on_click = cycle }
  end
  for _, player in ipairs(mw.players()) do
    local swatches = {}
    for index, colour in ipairs(theirs[player] or {}) do
      swatches[index] = { text = "██", style = colour }
    end
    rows[#rows + 1] = swatches[1] and { text = player.name, spans = swatches } or nil
  end
  return mw.ui.list(rows)
end)
