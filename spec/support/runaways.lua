--- Ways for a mod to run away, and what the error then says. Each is the body of the command /run.
local TIME, MEMORY = "ran over its time budget", "ran out of the memory"
local ENDLESS =
  "setmetatable({}, { __len = function() return math.maxinteger - 1 end, __index = rawlen, __newindex = rawequal })"

local runaways = {}

local function add(name, code, says, more)
  local case = more or {}
  case.name, case.code, case.says = name, code, says or TIME
  runaways[#runaways + 1] = case
end

add("a loop", "while true do end")
add("a loop that catches", "while true do pcall(function() while true do end end) end")
add("a loop in an xpcall handler", "xpcall(error, function() while true do end end)")
add("a loop in both halves of xpcall", "local function f() while true do end end; xpcall(f, f)")
add("a loop in a coroutine", "coroutine.wrap(function() while true do end end)()")
add("a loop of coroutines", "while true do coroutine.resume(coroutine.create(function() while true do end end)) end")
add(
  "a loop in __close",
  [[local co = coroutine.create(function()
  local _ <close> = setmetatable({}, { __close = function() while true do end end })
  if mw.now() > 0 then coroutine.yield() end end); coroutine.resume(co); coroutine.close(co)]]
)
add("a loop in __gc", "setmetatable({}, { __gc = function() while true do end end })", "mods cannot use __gc")
add("a loop in an error's __tostring", "error(setmetatable({}, { __tostring = function() while true do end end }))")
add(
  "a loop inside the API",
  "mw.wording(setmetatable({}, { __pairs = function() return function() return 'a', 'b' end end }))"
)
add("backtracking", "string.find(('a'):rep(40), ('a*'):rep(40) .. 'b')")
add("backtracking in gsub", "string.gsub(('a'):rep(99999), '.-.-b', '')")
add("a long needle", "local s = ('a'):rep(2e6); while true do s:find(s:sub(1e6) .. 'b', 1, true) end")
add("string.rep of nothing", "while true do string.rep('', math.maxinteger) end")
add("string.rep of much", "string.rep('x', 2e9)", MEMORY)
add("table.move", "table.move({}, 1, math.maxinteger - 1, 2)")
add("table.insert with a false __len", "table.insert(" .. ENDLESS .. ", 1, 1)")
add("table.remove with a false __len", "table.remove(" .. ENDLESS .. ", 1)")
add("table.concat", "table.concat(" .. ENDLESS .. ")")
add(
  "table.sort",
  "table.sort(setmetatable({}, { __len = function() return 2e9 end, __index = rawlen, __newindex = rawequal }))"
)
add("LPeg", "require 'lpeg'", "there is no module")
add("a huge chunk", "load(('x = 1 '):rep(250):rep(250))", "load takes at most 256 KiB")
add("recursion", "local function f() return f() + 1 end; f()", MEMORY, { budget = 5000 })
add(
  "recursion through coroutine.close",
  [[local last = coroutine.create(print); for _ = 1, 5000 do local inner = last; last = coroutine.create(function()
  local _ <close> = setmetatable({}, { __close = function() assert(coroutine.close(inner)) end }); coroutine.yield()
  end); coroutine.resume(last) end; assert(coroutine.close(last))]],
  "C stack overflow",
  { budget = 5000, memory = 64, placeless = true }
)
add("memory", "local t = {}; while true do t[#t + 1] = ('x'):rep(1e6) .. #t end", MEMORY, { budget = 5000 })
add(
  "recursion through events",
  "mw.on('bad.x', function() mw.emit 'x' end); mw.emit 'x'",
  "keep setting each other off",
  { placeless = true }
)
add(
  "recursion through tasks",
  "local function f() mw.task(f); mw.task(f) end; f()",
  "keep setting each other off",
  { placeless = true }
)
add(
  "a flood of timers",
  "while true do for _ = 1, 2e4 do mw.after(1e6, print) end; mw.sleep(0) end",
  "at most 100000 timers",
  { budget = 5000, memory = 256 }
)
add("a flood of log lines", "for _ = 1, 6000 do print 'x' end", "at most 1000 lines a second", { budget = 5000 })
add(
  "a flood of store writes",
  "for n = 1, 99 do mw.store.set(n, ('x'):rep(1e6)) end",
  "at most 4 MiB a second",
  { budget = 5000 }
)
add(
  "a flood of entities",
  [[local data = ('x'):rep(6e4)
  while true do mw.entity('Blob'):spawn { data = data } end]],
  "at most 256 MiB",
  { budget = 5000, server_only = true }
)
add(
  "a flood of sends",
  "while true do mw.broadcast('big', { data = ('x'):rep(6e4) }) end",
  "at most 256 KiB a second",
  { budget = 5000, server_only = true }
)
add(
  "a flood of tells",
  "while true do mw.players()[2]:tell(('x'):rep(999)) end",
  "at most 256 KiB a second",
  { budget = 5000, server_only = true }
)

function runaways.mod(case, side)
  return {
    schema = "entity Blob { data: bytes(60000) server }\nevent big { data: bytes(60000) }",
    [side] = ('mw.command("/run", {}, function() %s\nend)'):format(case.code),
  }
end

return runaways
