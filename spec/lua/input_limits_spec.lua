local inline = require "spec.support.inline"
local limits = require "spec.support.limits"

local function play(client) return inline.serve({ client = client }):join "Ada" end

local function last(client) return table.remove(inline.said(client)) end

describe("the limit on", function()
  it("The text of a field", function()
    local ada = play [[mw.ui.panel("P", function() return {
      mw.ui.input { label = "Long", on_submit = function(text) print(">", #text) end },
      mw.ui.input { label = "Short", value = "aéé", max_bytes = 4, on_submit = print } } end)
      print(">", pcall(mw.ui.input, { max_bytes = 1000, on_submit = print }) and
        select(2, pcall(mw.ui.input, { max_bytes = 1001, on_submit = print })))]]
    assert.matches("from 1 to 1000", last(ada))
    limits.edge(1000, "at most 1000 bytes", function(n) ada:submit("P", "Long", ("x"):rep(n)) end)
    assert.equal("1000", last(ada))
    limits.edge(4, "at most 4 bytes", function(n) ada:submit("P", "Short", ("x"):rep(n)) end)
    assert.equal("aé", ada:row("P", "Short").value)
  end)

  it("Different keys that a mod asks about; keys that are down at once", function()
    local ada = play [[for n = 1, 128 do mw.ui.down(utf8.char(0x4E00 + n)) end
      print(">", mw.ui.down(utf8.char(0x4E01)), pcall(mw.ui.down, "a"))]]
    assert.matches("^false false .*at most 128 different keys", last(ada))
    limits.edge(32, "at most 32 keys", function(count)
      for n = 1, count do
        ada.node:call("key", utf8.char(0x4E00 + n), true)
      end
    end)
  end)
end)
