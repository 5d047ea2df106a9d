--- What can come before a reload: the mods' specs for --test, and a rehearsal for --rehearse.
local read_ahead = require "moonwire.program.cli.server.read_ahead"
local run_specs = require "moonwire.program.cli.server.specs"

---@class mw.TrialResult
---@field problem string? why the reload is refused
---@field notes string[] for the operator
---@field rehearsal mw.RehearsalReport?

---@class mw.Trials
---@field node mw.CoreNode
---@field rehearsals mw.Rehearsals
---@field is_testing boolean? specs are running; they run for one command at a time
local Trials = {}
Trials.__index = Trials

---@param node mw.CoreNode
---@param rehearsals mw.Rehearsals
---@return mw.Trials
function Trials.new(node, rehearsals) return setmetatable({ node = node, rehearsals = rehearsals }, Trials) end

--- Returns a text that changes whenever these mods' files or running builds do.
---@param node mw.CoreNode
---@param names string[]
---@return string
local function fingerprint(node, names)
  local is_read, mods = pcall(node.call, node, "candidates", names)
  local hashes = {}
  for index, mod in ipairs(is_read and mods or {}) do
    hashes[index] = mod.hash .. (mod.running_hash or "")
  end
  return table.concat(hashes, " ")
end

---@param self mw.Trials
---@param mods {name: string, root: string}[]
---@param result mw.TrialResult
---@param done fun()
local function test(self, mods, result, done)
  if self.is_testing then
    result.problem = "specs are running already, for another command"
    return done()
  end
  self.is_testing = true
  run_specs(mods, function(problem, lines)
    self.is_testing, result.problem, result.notes = false, problem, lines or {}
    done()
  end)
end

--- Runs the trials that the flags ask for. They fail if the files change meanwhile, since what would then be loaded is
--- not what was tried.
---@param names string[] none for all that run
---@param flags table<string, true>
---@param done fun(result: mw.TrialResult)
function Trials:run(names, flags, done)
  local node, result = self.node, { notes = {} }
  read_ahead(node, names, function()
    local is_read, mods = pcall(node.call, node, "candidates", names)
    if not is_read then return done { problem = mods, notes = {} } end
    local before = fingerprint(node, names)
    local function finish()
      if not result.problem and fingerprint(node, names) ~= before then
        local trial = flags["--rehearse"] and "they were tried" or "the specs ran"
        result.problem = ("the files changed while %s; try again"):format(trial)
      end
      done(result)
    end
    local function rehearse()
      if result.problem or not flags["--rehearse"] then return finish() end
      self.rehearsals:rehearse(names, function(problem, note, report)
        result.problem, result.notes[#result.notes + 1], result.rehearsal = problem, note, report
        finish()
      end)
    end
    if flags["--test"] then return test(self, mods, result, rehearse) end
    rehearse()
  end)
end

return Trials
