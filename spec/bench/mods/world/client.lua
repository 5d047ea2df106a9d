local checksum = require "shared.checksum"
local mw = require "moonwire"

local Thing = mw.entity "Thing"

mw.command("/start <hz:int>", {}, function(_, args)
  mw.sleep(math.random() / args.hz)
  mw.every(1 / args.hz, function() mw.post("walk", { x = math.random() * 2 - 1, y = math.random() * 2 - 1 }) end)
end)

mw.handle("audit", function(expected)
  local sum = 0
  for thing in Thing:each() do
    sum = sum + checksum(thing)
  end
  print(sum == expected.sum and Thing:count() == expected.count and "audit passed" or "audit failed", Thing:count())
end)
