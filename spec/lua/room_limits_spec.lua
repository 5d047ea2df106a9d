local inline = require "spec.support.inline"

describe("the limit on", function()
  it("A player's place in a room, while they are away", function()
    local server = inline.serve { schema = "entity Hall {}", server = 'hall = mw.entity("Hall"):spawn()' }
    local function count_inside() return server:eval("m", "#mw.players(hall)") end
    server:join("Ada"):leave()
    server:eval("m", 'mw.place(mw.find_player "Ada", hall)')
    server:advance(115)
    local ada = server:join "Ada"
    server:advance(10)
    assert.equal(1, count_inside())
    ada:leave()
    server:advance(130)
    server:join "Ada"
    assert.equal(0, count_inside())
  end)

  it("Fields of an entity that is in a room", function()
    local function schema(count)
      local fields = {}
      for index = 1, count do
        fields[index] = ("f%d: int"):format(index)
      end
      return ("entity Box {}\nentity Wide { %s }"):format(table.concat(fields, ", "))
    end
    local place = 'local wide = mw.entity("Wide"):spawn(); mw.place(wide, wide)'
    local server = inline.serve { schema = schema(61), server = "" }
    assert.matches("a room needs one more", inline.error_of(server.eval, server, "m", place))
    local adopt = 'local box = mw.entity("Box"):spawn(); mw.place(box, box); mw.entity("Wide"):spawn { parent = box }'
    assert.matches("a room needs one more", inline.error_of(server.eval, server, "m", adopt))
    server:reload("m", { ["schema.mw"] = schema(60) })
    server:eval("m", place)
    assert.matches("at most 60 fields", inline.error_of(server.reload, server, "m", { ["schema.mw"] = schema(61) }))
  end)
end)
