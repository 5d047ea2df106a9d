--- No call of the API ignores an argument, an option or a filter.
local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local eval = limits.eval

local SCHEMA = [[entity Seat { row: int, driver: player?, at: vec2 position, n: int, low: int(0..9) clamp }
  hold horn by anyone { seat: Seat }
  hold shout by anyone
  event told]]

describe("a filter", function()
  local server

  before_each(function()
    server = inline.serve {
      schema = SCHEMA,
      server = [[Seat = mw.entity "Seat"
        mw.on("join", function(player)
          Seat:spawn({ row = 1, driver = player }, "a")
          Seat:spawn({ row = 2, driver = player, at = { x = 1, y = 2 } }, "b")
          Seat:spawn({ row = 2 }, "c")
        end)
        function keys(filter)
          local found = ""
          for seat in Seat:each(filter) do found = found .. seat.key end
          return found, Seat:count(filter)
        end]],
    }
    server:join "Ada"
  end)

  for filter, keys in pairs {
    ["nil"] = "abc",
    ["{ row = 2 }"] = "bc",
    ["{ row = 3 }"] = "",
    ["{ driver = mw.none }"] = "c",
    ["{ row = 2, driver = mw.player(1), owner = mw.none }"] = "b",
    ["{ key = 'a' }"] = "a",
    ["{ at = { x = 1, y = 2 } }"] = "b",
    ["{ at = Seat:get('a').at }"] = "ac",
    ["{ at = { x = 1, y = 0 } }"] = "",
  } do
    it(
      "of " .. filter .. " is obeyed by each and count",
      function() assert.same({ keys, #keys }, { eval(server, "keys(%s)", filter) }) end
    )
  end

  it("raises when it is empty, or names no field", function()
    for _, method in ipairs { "each", "count" } do
      assert.matches("write mw.none", inline.error_of(eval, server, "Seat:%s { driver = nil }", method))
      assert.matches('did you mean "row"', inline.error_of(eval, server, "Seat:%s { rwo = 9, row = 9 }", method))
    end
  end)

  it(
    "has mw.none to itself",
    function() assert.matches("not plain data", inline.error_of(eval, server, "mw.store.set('k', mw.none)")) end
  )
end)

describe("an argument too many", function()
  local WALK = [[local accepted = {}
    local function walk(functions, prefix)
      for name, value in pairs(functions) do
        if type(value) == "table" and name ~= "log" and name ~= "game" and name ~= "settings" then
          walk(value, prefix .. name .. ".")
        elseif type(value) == "function" then
          local _, problem = pcall(value, nil, nil, nil, nil, nil, nil, "extra")
          if not (problem or ""):find "would ignore the string" and not (problem or ""):find "only works on" then
            accepted[#accepted + 1] = prefix .. name
          end
        end
      end
    end
    mw.on("load", function()
      walk(mw, "mw.")
      table.sort(accepted)
      print(">", table.concat(accepted, " "))
    end)]]

  it("raises in every function of mw but those that take any number", function()
    local server = inline.serve { server = WALK, client = WALK }
    assert.same({ "mw.add mw.emit mw.players mw.propose" }, inline.said(server))
    assert.same({ "mw.add mw.emit mw.players mw.propose" }, inline.said(server:join "Ada"))
    assert.matches("takes at most 1 argument", inline.error_of(server.eval, server, "m", "mw.players(nil, 2)"))
  end)
end)

describe("an argument that would be ignored", function()
  for code, problem in pairs {
    ["Seat:get('a', 'b')"] = "Type:get takes at most 1 argument, and would ignore the string",
    ["Seat:spawn(false)"] = "takes a table of fields",
    ["Seat:spawn():despawn(true)"] = "takes no argument",
    ["ada:tell('hi', 'red', 5)"] = "player:tell takes at most 2 arguments",
    ["mw.focus(ada, false, 50)"] = "second argument must be an entity",
    ["mw.send({ [ada] = true }, 'told')"] = "must be a list",
    ["mw.held('shout', Seat:spawn())"] = "takes no entity",
    ["mw.schedule('s', 1, 'value')"] = "seconds must be a number",
    ["mw.command('/c', { hlep = '' }, print)"] = 'did you mean "help"',
    ["mw.command('/c', { by = 'host(x)' }, print)"] = '"host" takes no argument',
    ["mw.command('/c <who>', { by = 'near(woh)' }, print)"] = 'no argument "woh"',
    ["mw.add(Seat:spawn { n = math.maxinteger }, 'n', 1)"] = "does not fit in 64 bits",
  } do
    it("raises in " .. code, function()
      local server =
        inline.serve { schema = SCHEMA, server = 'Seat = mw.entity "Seat"; mw.on("join", function(p) ada = p end)' }
      server:join "Ada"
      assert.matches(problem, inline.error_of(eval, server, code), 1, true)
    end)
  end

  for code, problem in pairs {
    ["mw.ui.list({}, { on_reorde = print })"] = 'did you mean "on_reorder"',
    ["mw.ui.list { title = 'T' }"] = "must be a list",
    ["mw.ui.list { { spans = { { txt = '' } } } }"] = 'did you mean "text"',
    ["mw.ui.map { width = 1, height = 1, items = { x = 1, y = 1 } }"] = "must be a list",
    ["mw.peer.send('p', 1, { [mw.me] = true })"] = "must be a list",
  } do
    it("raises on a client in " .. code, function()
      local server =
        inline.serve { client = ("mw.on('load', function() print('>', pcall(function() %s end)) end)"):format(code) }
      assert.matches(problem, inline.said(server:join "Ada")[1], 1, true)
    end)
  end

  it("is not needed to ask who holds a hold on any entity, nor made up for a mod that is not there", function()
    local server = inline.serve {
      schema = SCHEMA,
      server = 'Seat = mw.entity "Seat"; Seat:spawn({}, 1); Seat:spawn({}, 2); mw.handle("horn", function() end)',
    }
    local ada = server:join "Ada"
    for key = 1, 2 do
      assert(ada:hold("horn", { seat = ada:entity("Seat", key) }, true))
    end
    assert.same({ 1, "none" }, { eval(server, "#mw.held 'horn', mw.player(1):status 'absent'") })
    assert.equal(9, eval(server, "local s = Seat:spawn { low = 5 }; mw.add(s, 'low', math.maxinteger); return s.low"))
  end)
end)

describe("a filter that could never match", function()
  for _, filter in ipairs { "n = '2'", "n = mw.none", "driver = 'Ada'", "driver = false", "owner = 1" } do
    it("raises: " .. filter, function()
      local server = inline.serve { schema = "entity Seat { n: int, driver: player? }" }
      assert.matches("can never match", select(2, server:ctl(("eval m mw.entity[[Seat]]:count { %s }"):format(filter))))
    end)
  end
end)
