--- The crew list, and the panel about you. The rules themselves are in shared/rules.lua.
local cleanup = require "client.cleanup"
local mw = require "moonwire"
local rules = require "shared.rules"

local Character, Round = mw.entity "Character", mw.entity "Round"

local TRANSITION_S = 1.5

---@class crewswap.Screen
---@field order crewswap.Character[] as this player has arranged the list
---@field current crewswap.Character?
---@field selected crewswap.Character? the row that was last asked for
---@field menu_open boolean?
---@field transition_until number?
local screen = mw.keep("screen", { order = {} })

mw.wording { inactive = rules.wording.inactive }

---@param text string?
local function show_denial(text)
  mw.ui.toast(text, "red")
  mw.ui.chat(text, "red")
end

mw.on("denied", function(_, denial) show_denial(denial.text) end)
mw.handle("refused", function(msg) show_denial(msg.text) end)

--- Keeps the player's own order, dropping who is gone and adding who is new.
local function refresh_list()
  local order, listed = {}, {}
  for _, character in ipairs(screen.order) do
    if character.exists then
      order[#order + 1], listed[character] = character, true
    end
  end
  for character in Character:each { crew = true } do
    if not listed[character] then order[#order + 1] = character end
  end
  screen.order = order
end

local CLEANUP = {
  { name = "close the menus", run = function() screen.menu_open = false end },
  { name = "clear the selection", run = function() screen.selected = nil end },
  { name = "refresh the panels", run = refresh_list },
}

--- Reacts when the player's character changes. A tick's changes arrive together, so a switch shows as one change, with
--- no moment of spectating in between.
local function follow_character()
  local current = Character:first { controller = mw.me }
  if current == screen.current then return end
  screen.current = current
  mw.ui.toast(
    current and rules.say("switched", { name = current.name }) or rules.say "released",
    current and "green" or "yellow"
  )
  cleanup.run(CLEANUP, mw.log.warn)
end

Character:on("spawn", function()
  refresh_list()
  follow_character()
end)
Character:on("despawn", refresh_list)
Character:on("change", function(_, field)
  if field == "controller" then follow_character() end
end)

Round:on("change", function(round, field)
  if field ~= "running" then return end
  mw.ui.chat(("Round %d %s."):format(round.number, round.running and "begins" or "is over"), "yellow")
  if not round.running then screen.transition_until = mw.realtime() + TRANSITION_S end
end)

---@return boolean
local function in_transition() return mw.realtime() < (screen.transition_until or 0) end

--- Handles a click on a crew member. It asks the server even if the row is not Free, so that the player is told why
--- not.
---@param character crewswap.Character
local function choose(character)
  if character.controller then return end
  if character.free then
    if in_transition() then return end
    local _, text = rules.local_denial(screen.current, Round:get("round").switched_at, mw.now(), mw.settings)
    if text then return show_denial(text) end
  end
  screen.selected = character
  mw.post("swap", { target = character })
end

---@param character crewswap.Character
---@return string
local function doing(character)
  return character.health ~= "fit" and character.health or character.talking and "talking" or character.activity
end

mw.ui.panel("Crew", function()
  local rows = {}
  for index, character in ipairs(screen.order) do
    local mark = character == screen.selected and "›" or character.home == mw.me and "⌂" or " "
    rows[index] = {
      text = mark .. " " .. character.name,
      detail = ("%-9s %s"):format(character.job, doing(character)),
      note = character.controller and character.controller.name,
      style = rules.styles[rules.row_kind(character, mw.me, character.free)],
      on_click = function() choose(character) end,
    }
  end
  return mw.ui.list(rows, {
    on_reorder = function(from, to) table.insert(screen.order, to, table.remove(screen.order, from)) end,
  })
end)

---@param round table
---@return string text
---@return string style
local function readiness(round)
  local wait = rules.wait(round.switched_at, mw.now(), mw.settings.cooldown)
  if in_transition() then return "The camera pulls back…", "grey" end
  if not round.running then return "Between rounds", "yellow" end
  if not mw.settings.enabled then return "Switching is off", "yellow" end
  if not screen.current then return "Watching the crew", "grey" end
  if screen.current.talking then return "In a conversation", "yellow" end
  if wait > 0 then return ("Next switch in %d s"):format(wait), "yellow" end
  return "Ready to switch", "grey"
end

mw.ui.panel("You", function()
  local round, current = Round:get "round", screen.current
  if not round then return mw.ui.text(rules.say "inactive", "red") end
  local menu = {
    {
      text = screen.menu_open and "▾ Options" or "▸ Options",
      on_click = function() screen.menu_open = not screen.menu_open end,
    },
  }
  if screen.menu_open then
    menu[2] = {
      text = current and "  Hand over to a bot" or "  Go back home",
      on_click = function() mw.post(current and "release" or "go_home") end,
    }
  end
  return {
    mw.ui.list {
      {
        text = current and current.name or "Spectating",
        note = "round " .. round.number,
        style = current and "green" or "yellow",
      },
    },
    mw.ui.text(readiness(round)),
    mw.ui.list(menu),
  }
end)
