--- A mod for the data centre whose three players buy without a break, and the audit of what they were told.
local assert = require "luassert"

local buyers = {}

--- Each buys an item of their own, one request at a time. So at most one of a player's purchases is in doubt after a
--- crash, and the stock shows whether any other was lost or made twice.
buyers.NAMES = { "server", "switch", "cable" }

buyers.MOD = {
  depends = "datacenter",
  server = [[local Company = mw.entity "datacenter.Company"
    mw.on("load", function()
      if mw.store.get "funded" then return end
      Company:get("company").money = 1000000000
      mw.store.set("funded", true)
    end)
    mw.command("/audit", {}, function()
      local stock = Company:get("company").stock
      return ("%d %d %d"):format(stock.server, stock.switch, stock.cable)
    end)]],
  client = [[local is_buying = false
    mw.command("/buy", {}, function()
      is_buying = true
      mw.task(function()
        while is_buying do
          local paid, denial = mw.ask("datacenter.checkout", { basket = { [mw.me.name] = 1 } })
          print(paid and "bought" or denial.reason)
          mw.sleep(0.02)
        end
        print "rested"
      end)
    end)
    mw.command("/rest", {}, function() is_buying = false end)
    mw.on("migrated", function() print "migrated" end)]],
}

---@return integer count of a word in what a player has printed
function buyers.count(printed, word) return select(2, printed:gsub(word, "")) end

--- Checks the stock against what each player has printed since the last audit.
---@return integer[] stock for the next audit
---@return integer answered
function buyers.audit(answer, before, printed)
  local stock, answered = {}, 0
  for index, word in ipairs { answer:match "(%d+) (%d+) (%d+)" } do
    local bought, in_doubt = buyers.count(printed[index], "bought"), buyers.count(printed[index], "interrupted")
    stock[index], answered = tonumber(word), answered + bought
    local gained = stock[index] - (before[index] or 0)
    assert.is_true(bought > 0 and in_doubt <= 1, printed[index])
    assert.is_true(gained >= bought and gained <= bought + in_doubt, ("%d bought, %d in stock"):format(bought, gained))
  end
  assert.equal(#buyers.NAMES, #stock)
  return stock, answered
end

return buyers
