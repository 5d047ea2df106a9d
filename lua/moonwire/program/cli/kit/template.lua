--- The files that `moonwire new` writes.
return {
  ["mod.lua"] = 'return { version = "0.1.0" }\n',

  ["schema.mw"] = [[
setting goal: int(1..1000) = 10

entity Score saved { points: int index }   -- one for each player, who is its owner

request tap by anyone rate(10/s) {} -> { points: int }
]],

  ["server.lua"] = [[
local mw = require "moonwire"
local Score = mw.entity "Score"

mw.handle("tap", function(player)
  local score = Score:get(player.id) or Score:spawn({ owner = player }, player.id)
  if score.points >= mw.settings.goal then return mw.deny("done", "You have reached the goal.") end
  score.points = score.points + 1
  return { points = score.points }
end)
]],

  ["client.lua"] = [[
local mw = require "moonwire"
local Score = mw.entity "Score"

local function tap()
  local _, denial = mw.ask "tap"
  if denial then mw.ui.toast(denial.text, "red") end
end

mw.ui.panel("Scores", function()
  local rows = { { text = "Tap", style = "green", on_click = tap } }
  for _, score in ipairs(Score:top("points", 10)) do
    rows[#rows + 1] = { text = score.owner.name, note = tostring(score.points) }
  end
  return mw.ui.list(rows)
end)
]],

  ["spec/game_spec.lua"] = [[
local test = require "moonwire.test"

it("counts taps up to the goal, across a reload", function()
  local server = test.server { mods = { "@NAME@" }, latency = 0.05 }
  local ada, ben = server:join "Ada", server:join "Ben"
  server:ctl "set @NAME@.goal 2"
  ada:click("Scores", "Tap")
  server:reload "@NAME@"

  assert.equal(2, ada:ask("tap").points)
  assert.equal("2", ben:row("Scores", "Ada").note)
  local _, denial = ada:ask "tap"
  assert.equal("done", denial.reason)
end)
]],

  [".luarc.json"] = [[
{
  "runtime.version": "Lua 5.4",
  "workspace.library": [".types"],
  "workspace.ignoreDir": ["spec"],
  "workspace.checkThirdParty": false
}
]],

  [".gitignore"] = "# `moonwire types .` writes this again\n/.types/\n",
}
