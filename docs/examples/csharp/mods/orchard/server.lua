local mw = require "moonwire"

local PER_PICK = 2

local Tree = mw.entity "Tree"
for number = 1, 2 do
  if not Tree:get(number) then Tree:spawn({ at = { x = 10 * number, y = 5 } }, number) end
end

mw.handle("pick", function(_, msg)
  if msg.tree.apples < PER_PICK then return mw.deny("bare", "Too few apples are left.") end
  msg.tree.apples = msg.tree.apples - PER_PICK
  return { apples = PER_PICK }
end)
