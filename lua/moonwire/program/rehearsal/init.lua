--- The live server's side of a rehearsal, and of `ctl errors --spec`: it hands its recording to a child process, and
--- words what comes back. docs/internals/rehearsal.md explains the whole.
local child = require "moonwire.program.base.child"
local describe = require "moonwire.program.rehearsal.describe"
local loop = require "moonwire.program.base.loop"

local TIMEOUT_S = 600

---@class mw.Rehearsals
---@field node mw.CoreNode
---@field is_busy boolean? there is one replaying process at a time
local Rehearsals = {}
Rehearsals.__index = Rehearsals

---@param node mw.CoreNode
---@return mw.Rehearsals
function Rehearsals.new(node) return setmetatable({ node = node }, Rehearsals) end

--- Begins an export, and runs a job on it. Without a result or a problem, there was nothing to do.
---@param self mw.Rehearsals
---@param job string
---@param entry string of the node, which begins the export
---@param subject any for that entry
---@param done fun(result: table?, problem: string?)
local function run(self, job, entry, subject, done)
  local node = self.node
  if self.is_busy then return done(nil, "the recording is being replayed already, for another command") end
  local ok, header = pcall(node.call, node, entry, subject)
  if not ok or not header then return done(nil, header) end
  self.is_busy = true
  local function next_part()
    if loop.is_stopping() then error("the server is stopping", 0) end
    return node:call "export_part"
  end
  child.job(job, header, next_part, TIMEOUT_S, function(result, problem)
    self.is_busy = false
    node:call "end_export"
    done(result, problem)
  end)
end

--- Tries the files of these mods on the recording.
---@param names string[] none for all
---@param done fun(problem: string?, note: string?, report: mw.RehearsalReport?) with a problem, the reload is refused
function Rehearsals:rehearse(names, done)
  run(self, "rehearse", "export_for_rehearsal", names, function(report, problem)
    if problem then return done("there could be no rehearsal: " .. problem) end
    if not report then return done(nil, "no file has changed, so there was nothing to rehearse") end
    for _, found in ipairs(report.errors) do
      found.number = self.node:call("list_rehearsed_error", found)
    end
    local note, objection = describe(report)
    done(objection, note, report)
  end)
end

--- Answers `ctl errors --spec`.
---@param number integer
---@param done mw.OnResult
function Rehearsals:write_spec(number, done)
  run(self, "write_spec", "export_for_spec", number, function(result, problem)
    if not result then return done(nil, "no spec was written: " .. problem) end
    local remarks = { ("save this as %s/spec/error_%d_spec.lua"):format(result.mod, number) }
    remarks[2] = result.quotes_state and "it needs text that the mod has stored or kept; read it before you publish it"
      or nil
    done(result.spec, { spec = result.spec, mod = result.mod, remarks = remarks })
  end)
end

return Rehearsals
