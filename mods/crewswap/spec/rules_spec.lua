local folder = debug.getinfo(1, "S").source:match "^@(.*)/spec/"
local rules = dofile(folder .. "/shared/rules.lua")
local english = dofile(folder .. "/locale/en.lua")
local cleanup = dofile(folder .. "/client/cleanup.lua")

local ada, ben = { name = "Ada" }, { name = "Ben" }

describe("the rules", function()
  it(
    "allow a switch exactly when the cooldown ends, and round the wait up",
    function()
      assert.same(
        { 3, 1, 0, 0 },
        { rules.wait(100, 100, 3), rules.wait(97.01, 100, 3), rules.wait(97, 100, 3), rules.wait(nil, 0, 3) }
      )
    end
  )

  it("give the first denial that matches, in the order of the list", function()
    local settings = { enabled = true, protect = true, pool = "shared", cooldown = 3 }
    local asker = { player = ada, traitor = true, switched_at = 9, now = 10 }
    local target = { name = "Mara", controller = ben, health = "dead", home = ben }
    for _, step in ipairs {
      { "inactive", asker, "active", true },
      { "round", asker, "round", true },
      { "joining", asker, "placed", true },
      { "nohome", asker, "home", {} },
      { "spectating", asker, "current", { talking = true } },
      { "traitor", asker, "traitor", false },
      { "dialogue", asker, "current", {} },
      { "cooldown", asker, "now", 12 },
      { "invalid", target, "crew", true },
      { "taken", target, "controller", nil },
      { "unavailable", target, "health", "unconscious" },
      { "unavailable", target, "health", "fit" },
      { "not-yours", target, "home", nil },
    } do
      local reason, wording = rules.denial(asker, target, settings)
      assert.equal(step[1], reason)
      local function fill(name) return wording.values[name] and "X" end
      assert.matches("^%u[^{}]+%.$", (english[wording.key]:gsub("{(%w+)}", fill)))
      step[2][step[3]] = step[4]
    end
    assert.is_nil(rules.denial(asker, target, settings))
    assert.equal("invalid", (rules.denial(asker, nil, settings)))
  end)

  it("say who is Free for each home, owner, protect and pool", function()
    local who = { ["-"] = false, a = ada, b = ben }
    -- home and owner: Free for Ada with protect and shared, neither, protect and own, own alone
    for case, expected in pairs {
      ["--"] = "yyyy",
      ["-a"] = "yyyy",
      ["-b"] = "yynn",
      ["a-"] = "yyyy",
      ["aa"] = "yyyy",
      ["ab"] = "yyyy",
      ["b-"] = "nynn",
      ["ba"] = "nyny",
      ["bb"] = "nynn",
    } do
      local character =
        { name = "X", crew = true, health = "fit", home = who[case:sub(1, 1)] or nil, owner = who[case:sub(2)] or nil }
      local found = ""
      for _, mode in ipairs { { true, "shared" }, { false, "shared" }, { true, "own" }, { false, "own" } } do
        found = found
          .. (rules.is_free(character, ada, { enabled = true, protect = mode[1], pool = mode[2] }) and "y" or "n")
        assert.is_false(rules.is_free(character, ada, { enabled = false, protect = mode[1], pool = mode[2] }))
      end
      assert.equal(case .. expected, case .. found)
    end
  end)
end)

describe("cleaning up", function()
  it("goes on past a step that fails, and does not repeat the failure", function()
    local ran, reports = 0, {}
    local steps = {
      { name = "close", run = function() error("stuck", 0) end },
      { name = "count", run = function() ran = ran + 1 end },
    }
    for _ = 1, 2 do
      cleanup.run(steps, function(message) reports[#reports + 1] = message end)
    end
    assert.same({ 2, { "could not close: stuck" } }, { ran, reports })
  end)
end)
