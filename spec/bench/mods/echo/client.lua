local mw = require "moonwire"

local IN_FLIGHT = 16

local waits = {} -- how many answers took each number of milliseconds

local function keep_asking()
  for number = 1, math.maxinteger do
    local asked = mw.realtime()
    local reply = mw.ask("echo", { a = number, b = 0.5, c = "hello" })
    if not reply then return end
    assert(reply.a == number + 1 and reply.b == 0.5 and reply.c == "hello", "a wrong answer")
    local ms = math.floor((mw.realtime() - asked) * 1000 + 0.5)
    waits[ms] = (waits[ms] or 0) + 1
  end
end

mw.command("/start", {}, function()
  for _ = 1, IN_FLIGHT do
    mw.task(keep_asking)
  end
end)

mw.command("/single <seconds:int>", {}, function(_, args)
  local times, ends = {}, mw.realtime() + args.seconds
  while mw.realtime() < ends do
    mw.sleep(math.random() / 20)
    local asked = mw.realtime()
    assert(mw.ask("echo", { a = 1, b = 0.5, c = "hello" }).a == 2, "a wrong answer")
    times[#times + 1] = (mw.realtime() - asked) * 1000
  end
  table.sort(times)
  print(("single %f %f"):format(times[math.ceil(#times / 2)], times[math.ceil(#times * 0.99)]))
end)

mw.command("/forget", {}, function() waits = {} end)

mw.command("/report", {}, function()
  local parts = {}
  for ms, count in pairs(waits) do
    parts[#parts + 1] = ms .. "=" .. count
  end
  print("waits " .. table.concat(parts, " "))
end)
