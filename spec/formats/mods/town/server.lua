local mw = require "moonwire"

local House = mw.entity "House"

mw.command("/build <key> <who:player>", {}, function(_, args)
  local fields = { label = "Häuschen", lord = args.who, next = House:get "first", bags = { { apples = 3 } } }
  House:spawn(fields, args.key).note = { 1.5, by = args.who }
  mw.store.set("built", House:count())
end)

mw.command("/survey", {}, function()
  local parts = { mw.settings.tax, mw.store.get "built" }
  for house in House:each() do
    local facts = { house.key, house.label, house.lord.name, house.bags[1].apples, house.note[1], house.note.by.name }
    parts[#parts + 1] = table.concat(facts, " ") .. (house.next and " after " .. house.next.key or "")
  end
  return table.concat(parts, "; ")
end)
