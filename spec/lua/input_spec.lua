--- Fields, buttons, held keys and the pointer, as mods see them.
local inline = require "spec.support.inline"

local function play(client)
  local server = inline.serve { client = client }
  return server:join "Ada", server
end

local function last(client) return table.remove(inline.said(client)) end

describe("a field", function()
  it("shows its value, and gives its text to a task", function()
    local server = inline.serve {
      schema = "request shout by anyone { text: string(9) } -> { text: string(9) }",
      server = 'mw.handle("shout", function(_, msg) return { text = msg.text .. "!" } end)',
      client = [[local name = 7
        local function shout(text) name = mw.ask("shout", { text = text }).text end
        mw.ui.panel("P", function() return mw.ui.input { label = "Name", value = name, on_submit = shout } end)]],
    }
    local ada = server:join "Ada"
    assert.equal("7", ada:row("P", "Name").value)
    ada:submit("P", "Name", "Zoë")
    assert.equal("Zoë!", ada:row("P", "Name").value)
    assert.matches('no field "Nmae"; did you mean "Name"', inline.error_of(ada.submit, ada, "P", "Nmae", ""), 1, true)
    for _, bad in ipairs { "a\nb", "\xFF", "\27[2J" } do
      assert.matches("without control characters", inline.error_of(ada.submit, ada, "P", "Name", bad))
    end
  end)

  it("keeps its id through a reload and a label that counts, and shares it with no other", function()
    local source = [[local frames, twice = 0, { label = "Bid", on_submit = print }
      mw.ui.panel("P", function()
        frames = frames + 1
        local field = mw.ui.input(twice)
        return { @ mw.ui.input { label = "Bid " .. frames, on_submit = print }, field, field,
          mw.ui.input { label = ("x"):rep(frames), id = "x", on_submit = print } }
      end)]]
    local server = inline.serve_all { m = { client = source:gsub("@", "") }, n = { client = source:gsub("@", "") } }
    local ada = server:join "Ada"
    local function ids()
      local set, count = {}, 0
      for _, panel in ipairs(ada.node:call("screen").panels) do
        for _, widget in ipairs(panel.widgets) do
          if widget.id and not set[widget.id] then
            set[widget.id], count = true, count + 1
          end
        end
      end
      return set, count
    end
    local before, count = ids()
    assert.equal(8, count)
    assert.same(before, (ids()))
    server:reload("m", inline.files { client = source:gsub("@", 'mw.ui.text "new",') })
    assert.same(before, (ids()))
  end)
end)

describe("a button", function()
  it("is clicked by its text, even below a heading with the same words, unless it is disabled", function()
    local ada = play [[mw.ui.panel("P", function() return { mw.ui.text "Buy", mw.ui.button { text = "Sell" },
      mw.ui.button { text = "Buy", on_click = function(...) print(">", "bought", select("#", ...)) end } } end)]]
    ada:click("P", "Sell")
    ada:click("P", "Buy")
    assert.same({ "bought 0" }, inline.said(ada))
  end)
end)

describe("mw.ui", function()
  for code, says in pairs {
    ["mw.ui.button {}"] = "a button needs a text",
    ["mw.ui.button { label = 'a' }"] = 'a button has no "label"',
    ["mw.ui.input { label = 'a' }"] = "a field's on_submit must be a function, not nil",
    ["mw.ui.input { on_submit = print, max_bytes = 1.5 }"] = "a whole number",
    ["mw.ui.down 'shift'"] = 'a key is one character or one of down, left, right, space, up, not "shift"',
    ["mw.ui.down()"] = "not nil",
  } do
    it("refuses " .. code, function()
      local ada = play(('print(">", pcall(function() %s end))'):format(code))
      assert.matches(says, last(ada), 1, true)
    end)
  end
end)

describe("a held key", function()
  local WATCH = [[local was
    mw.ui.panel("P", function() return mw.ui.input { label = "F", on_submit = function() end } end)
    mw.on("tick", function()
      local now = (mw.ui.down "W" and "w" or "") .. (mw.ui.down " " and "_" or "") .. (mw.ui.down "up" and "^" or "")
      if now ~= was then print(">", "[" .. now .. "]") end
      was = now
    end)]]

  it("is down until it is released, also through a reload", function()
    local ada, server = play(WATCH)
    ada:key_down "w"
    ada:key_down "space"
    assert.equal("[w_]", last(ada))
    ada:key_up "W"
    server:reload("m", inline.files { client = WATCH:gsub('"%["', '"new["') })
    server:advance(0.2)
    assert.equal("new[_]", last(ada))
    local polled = {}
    for index, item in ipairs(ada.node:call("screen").polled) do
      polled[index] = item.key
    end
    assert.same({ "w", "space", "up" }, polled)
  end)

  it("is given back by a mod that stops asking in each tick, until it asks again", function()
    local ada, server = play [[local steps = { w = true, up = true }
      mw.on("tick", function() for key in pairs(steps) do mw.ui.down(key) end end)
      for key, left in pairs { a = { w = true }, b = {} } do mw.ui.key(key, key, function() steps = left end) end]]
    for _, step in ipairs { { "a", 2 }, { "b", 0 }, { "a", 2 } } do
      ada:key_down(step[1])
      ada:key_up(step[1])
      server:advance(1)
      assert.equal(step[2], #ada.node:call("screen").polled)
    end
  end)

  it("is kept by a mod that asks only now and then", function()
    local ada, server = play 'mw.every(3, function() mw.ui.down "w" end)'
    server:advance(8)
    assert.equal(1, #ada.node:call("screen").polled)
  end)

  it("is released by typing", function()
    local ada = play(WATCH)
    for _, type in ipairs { function() ada:say "/help" end, function() ada:submit("P", "F", "w") end } do
      ada:key_down "up"
      assert.equal("[^]", last(ada))
      type()
      assert.equal("[]", last(ada))
    end
  end)

  it("counts for exactly one tick if it was tapped between two", function()
    local ada, server = play 'mw.on("tick", function() if mw.ui.down "w" then print "> down" end end)'
    ada.node:call("key", "w", true)
    ada.node:call("key", "w", false)
    server:advance(1)
    assert.same({ "down" }, inline.said(ada))
  end)

  it("is not seen long after a tap by a mod that was idle", function()
    local ada, server = play 'mw.after(5, function() print(">", mw.ui.down "w") end)'
    server:advance(1)
    ada.node:call("key", "w", true)
    ada.node:call("key", "w", false)
    server:advance(5)
    assert.same({ "false" }, inline.said(ada))
  end)
end)

describe("the pointer", function()
  local MAP = [[local shown = true
    mw.ui.key(mw.name, "hide", function() shown = false end)
    mw.ui.panel(mw.name, function() return shown and mw.ui.map { x = -5, width = 10, height = 10 } end)
    mw.ui.panel(mw.name .. " sees", function()
      local at = mw.ui.pointer()
      return mw.ui.text(at and ("%s %g %g %s"):format(at.panel, at.x, at.y, at.pressed) or "nothing")
    end)]]

  it("is seen only by the mod whose map it is on, and only while that is shown", function()
    local ada = inline.serve_all({ a = { client = MAP }, b = { client = MAP } }):join "Ada"
    local function seen() return { ada:panel("a sees")[1].text, ada:panel("b sees")[1].text } end
    assert.same({ "nothing", "nothing" }, seen())
    ada:point("a", -2.5, 3, true)
    assert.same({ "a -2.5 3 true", "nothing" }, seen())
    ada:point("b", 1, 2)
    assert.same({ "nothing", "b 1 2 false" }, seen())
    ada:point()
    assert.same({ "nothing", "nothing" }, seen())
    assert.matches("is not on the map", inline.error_of(ada.point, ada, "a", 6, 0))
    ada:point("a", 0, 0, true)
    ada:key "a"
    assert.is_nil(ada:panel "a")
    assert.same({ "nothing", "nothing" }, seen())
  end)
end)
