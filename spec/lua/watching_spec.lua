local inline = require "spec.support.inline"

describe("a game that watches a type", function()
  it("hears when a reload hides it, brings it back or gives it a field, on both sides", function()
    local server = inline.serve { schema = "entity Gem {}", server = "mw.entity('Gem'):spawn({}, 'a')" }
    local ada = server:join "Ada"
    local watchers = { server.node, ada.node }
    local function heard(expected)
      for _, node in ipairs(watchers) do
        local events = {}
        for _, event in ipairs(node:call("game", "poll")) do
          events[#events + 1] = event.of and event.type .. " " .. tostring((event.fields or {}).mana)
        end
        assert.same(expected, events)
      end
    end
    for _, node in ipairs(watchers) do
      node:call("game", "watch", "m.Gem")
    end
    heard { "spawn nil" }
    server:reload("m", inline.files { schema = "entity Gem { mana: int = 7 }", server = "" })
    heard { "change 7" }
    server:reload("m", inline.files { schema = "" })
    heard { "despawn nil" }
    server:reload("m", inline.files { schema = "entity Gem { mana: int = 7 }" })
    heard { "spawn 7" }
    server:reload "m"
    heard {}
  end)
end)
