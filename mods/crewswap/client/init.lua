--- The crew list, and the panel about you. The rules themselves are in shared/rules.lua.
local cleanup = require "client.cleanup"
local mw = require "moonwire"
local rules = require "shared.rules"

local Character, Round = mw.entity "Character", mw.entity "Round"

local TRANSITION_S, JOB_WIDTH = 1.5, 10

---@class crewswap.Screen
---@field order crewswap.Character[] as this player has arranged the list
---@field current crewswap.Character?
---@field selected crewswap.Character? the row that was last asked for
---@field menu_open boolean?
---@field transition_until number?
local screen = mw.keep("screen", { order = {} })

mw.wording { inactive = mw.t "inactive" }

---@param text Text?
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
  mw.ui.toast(current and mw.t("switched", { name = current.name }) or mw.t "released", current and "green" or "yellow")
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
  mw.ui.chat(mw.t(round.running and "round_begins" or "round_over", { number = round.number }), "yellow")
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
    local _, wording = rules.local_denial(screen.current, Round:get("round").switched_at, mw.now(), mw.settings)
    if wording then return show_denial(mw.t(wording.key, wording.values)) end
  end
  screen.selected = character
  mw.post("swap", { target = character })
end

---@param character crewswap.Character
---@return string detail their job, padded to a column, and what they are doing
local function describe(character)
  local doing = character.health ~= "fit" and character.health or character.talking and "talking" or character.activity
  local job = mw.translate(mw.t(character.job))
  return job .. (" "):rep(math.max(1, JOB_WIDTH - (utf8.len(job) or 0))) .. mw.translate(mw.t(doing))
end

mw.ui.panel(mw.t "crew", function()
  local rows = {}
  for index, character in ipairs(screen.order) do
    local mark = character == screen.selected and "›" or character.home == mw.me and "⌂" or " "
    rows[index] = {
      text = mark .. " " .. character.name,
      detail = describe(character),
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
---@return Phrase text
---@return string style
local function readiness(round)
  local wait = rules.wait(round.switched_at, mw.now(), mw.settings.cooldown)
  if in_transition() then return mw.t "transition", "grey" end
  if not round.running then return mw.t "between_rounds", "yellow" end
  if not mw.settings.enabled then return mw.t "switching_off", "yellow" end
  if not screen.current then return mw.t "watching", "grey" end
  if screen.current.talking then return mw.t "in_conversation", "yellow" end
  if wait > 0 then return mw.t("next_switch", { wait = wait }), "yellow" end
  return mw.t "ready", "grey"
end

mw.ui.panel(mw.t "you", function()
  local round, current = Round:get "round", screen.current
  if not round then return mw.ui.text(mw.t "inactive", "red") end
  local menu = {
    {
      text = (screen.menu_open and "▾ " or "▸ ") .. mw.t "options",
      on_click = function() screen.menu_open = not screen.menu_open end,
    },
  }
  if screen.menu_open then
    menu[2] = {
      text = "  " .. mw.t(current and "hand_over" or "go_home"),
      on_click = function() mw.post(current and "release" or "go_home") end,
    }
  end
  return {
    mw.ui.list {
      {
        text = current and current.name or mw.t "spectator",
        note = mw.t("round_number", { number = round.number }),
        style = current and "green" or "yellow",
      },
    },
    mw.ui.text(readiness(round)),
    mw.ui.list(menu),
  }
end)
