--- Runs mods' specs for `ctl reload --test`, in a child process at a low priority so that the game goes on.
local loop = require "moonwire.program.base.loop"
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"
local uv = require "luv"

local TIMEOUT_S, NICENESS, MAX_OUTPUT_BYTES = 600, 10, 16 * 1024

---@class mw.SpecRunner
---@field node mw.CoreNode
---@field child table? the process that is running specs; there is one at a time
local SpecRunner = {}
SpecRunner.__index = SpecRunner

---@param node mw.CoreNode
---@return mw.SpecRunner
function SpecRunner.new(node)
  local self = setmetatable({ node = node }, SpecRunner)
  loop.at_close(function()
    if self.child then self.child:kill "sigkill" end
  end)
  return self
end

--- Runs `moonwire test` in a child process, and keeps the end of its output.
---@param self mw.SpecRunner
---@param root string a mod's folder
---@param done fun(passed: boolean, output: string)
local function run_specs(self, root, done)
  local pipe, timer, output, ends = uv.pipe(), uv.new_timer(), "", 0
  local reader = uv.new_pipe()
  local passed = false
  local pid
  local function on_end() -- called twice: when the process exits, and when its output closes
    ends = ends + 1
    if ends == 2 then done(passed, output) end
  end
  self.child, pid = uv.spawn(
    system.running_program(),
    { args = { "test", root }, stdio = { nil, pipe.write, pipe.write } },
    loop.guard(function(code, signal)
      assert(self.child):close()
      timer:close()
      self.child, passed = nil, code == 0 and signal == 0
      on_end()
    end)
  )
  uv.fs_close(pipe.write)
  reader:open(pipe.read)
  if not self.child then
    reader:close()
    timer:close()
    return done(false, "cannot start them: " .. pid)
  end
  uv.os_setpriority(pid, NICENESS)
  timer:start(TIMEOUT_S * 1000, 0, function()
    output = ("%s\nthey took longer than %d s"):format(output, TIMEOUT_S)
    self.child:kill "sigkill"
  end)
  reader:read_start(loop.guard(function(_, data)
    output = (output .. (data or "")):sub(-MAX_OUTPUT_BYTES)
    if data then return end
    reader:close()
    on_end()
  end))
end

--- Runs the specs of each mod that would be loaded. It fails if their files change meanwhile, since what would then be
--- loaded is not what was tested.
---@param names string[]
---@param done fun(problem: string?, lines: string[]?)
function SpecRunner:test(names, done)
  local node = self.node
  if self.child then return done "specs are running already, for another command" end
  local ok, mods = pcall(node.call, node, "candidates", names)
  if not ok then return done(mods) end
  local lines = {}
  local function test_next()
    local mod = mods[#lines + 1]
    if mod and not uv.fs_stat(mod.root .. "/spec") then
      lines[#lines + 1] = mod.name .. " has no specs"
      return test_next()
    elseif mod then
      return run_specs(self, mod.root, function(passed, output)
        if not passed then return done(("the specs of %s failed:\n%s"):format(mod.name, text.trim(output))) end
        lines[#lines + 1] = ("the specs of %s passed (%s)"):format(mod.name, output:match "(%d+) success" or "all")
        test_next()
      end)
    end
    local readable, now = pcall(node.call, node, "candidates", names)
    for index, tested in ipairs(mods) do
      if not readable or #now ~= #mods or now[index].hash ~= tested.hash then
        return done "the files changed while the specs ran; try again"
      end
    end
    done(nil, lines)
  end
  test_next()
end

return SpecRunner
