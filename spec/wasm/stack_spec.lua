--- Recursion through C must end in an error of Lua's before a stack overflows. In WebAssembly there are two stacks: C's
--- own, and the engine's, whose overflow would be an exception of JavaScript's that ends the client.
local inline = require "spec.support.inline"

--- Ways for `down(n)` to call `down(n - 1)` through C. Their frames differ in size on each of the stacks.
local WAYS = {
  pcall = "assert(pcall(down, n - 1))",
  gsub = "string.gsub('a', '.', function() down(n - 1) end)",
  sort = "local done; table.sort({ 1, 2 }, function() done = done or { down(n - 1) } end)",
  coroutine = "coroutine.wrap(down)(n - 1)",
  __index = "local _ = setmetatable({}, { __index = function() down(n - 1) end }).x",
  __tostring = "tostring(setmetatable({}, { __tostring = function() down(n - 1); return '' end }))",
}

--- Each mod recurses, and then calls the mod before it. The command /run is the last one's.
local SCRIPT = [[local function down(n) if n > 0 then %s else %s end end
  local function run() down(%d) end
  mw.export { run = run }
  if %s then mw.command("/run", {}, function() print(">", select(2, pcall(run)):match("[^\n]*"):sub(-99)) end) end]]

--- The end of the error's first line that a client gets from this many mods, which each recurse this deep.
local function error_of(way, count, depth)
  local mods = {}
  for number = 1, count do
    local before = number > 1 and "m" .. number - 1 or nil
    local at_bottom = before and ("mw.import('%s').run()"):format(before) or "error 'reached the bottom'"
    mods["m" .. number] = { depends = before, client = SCRIPT:format(way, at_bottom, depth, number == count) }
  end
  local server = inline.serve_all(mods)
  server:expect_error ""
  local ada = server:join "Ada"
  ada:say "/run"
  return inline.said(ada)[1]
end

for name, way in pairs(WAYS) do
  describe("recursion through " .. name, function()
    it("is stopped by Lua within one mod", function()
      assert.matches("reached the bottom", error_of(way, 1, 50))
      assert.matches("C stack overflow", error_of(way, 1, 1000))
    end)

    it("is stopped when it adds up over many mods", function()
      assert.matches("reached the bottom", error_of(way, 3, 50))
      assert.matches("nest too deeply", error_of(way, 20, 50))
    end)
  end)
end
