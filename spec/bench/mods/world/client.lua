local checksum = require "shared.checksum"
local mw = require "moonwire"

local Thing = mw.entity "Thing"

mw.command("/start <hz:int>", {}, function(_, args)
  mw.sleep(math.random() / args.hz)
  mw.every(1 / args.hz, function() mw.post("walk", { x = math.random() * 2 - 1, y = math.random() * 2 - 1 }) end)
end)

mw.handle("audit", function(expected)
  local sum, count = 0, Thing:count()
  for thing in Thing:each() do
    sum = sum + checksum(thing)
  end
  for _, thing in ipairs(expected.margin) do -- of the focus: it sees those that came from inside
    if thing.exists then
      sum, count = sum - checksum(thing), count - 1
    end
  end
  print(sum == expected.sum and count == expected.count and "audit passed" or "audit failed", Thing:count())
end)
