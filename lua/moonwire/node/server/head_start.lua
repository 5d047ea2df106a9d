--- Does the work of a reload that needs no pause, in steps between which ticks can run: reading the files, making each
--- new VM, and compiling its scripts. The old VMs are closed in the same way, afterwards.
---
--- A reload is right without any of this, and does whatever it finds undone. So errors are left for it to report.
local on_close = require "moonwire.shared.on_close"
local snapshot = require "moonwire.node.mods.snapshot"
local time = require "moonwire.sys.time"
local vms = require "moonwire.sys.vms"

--- How long after a mod's last step its unused VMs are closed. The reload, and the tick after it, come first.
local TIDY_AFTER_S = 0.5

--- How much code one step compiles, unless a single script is larger. That takes about half a millisecond.
local SLICE_BYTES = 16 * 1024

---@class mw.HeadStartJob
---@field thread thread
---@field read table<mw.Generation, mw.Snapshot> by the generation that ran when its files were read

---@class mw.HeadStart
---@field running mw.Running
---@field sources mw.Sources
---@field jobs table<integer, mw.HeadStartJob>
---@field last_job integer
---@field tidy_at table<integer, number> by slot, in real time
local HeadStart = {}
HeadStart.__index = HeadStart

---@param server mw.Server
---@return mw.HeadStart
function HeadStart.new(server)
  return setmetatable(
    { running = server.running, sources = server.sources, jobs = {}, last_job = 0, tidy_at = {} },
    HeadStart
  )
end

--- Calls an entry of a mod's spare VM, which is made if there is none, and ends the step.
---@param self mw.HeadStart
---@param slot integer
---@param entry string?
---@param ... any
local function step_in_spare(self, slot, entry, ...)
  self.tidy_at[slot] = time.realtime() + TIDY_AFTER_S
  vms.open(slot, true)
  local ok = not entry or pcall(vms.call, slot, entry, ...)
  if ok then
    vms.keep_as_spare(slot)
  else
    vms.decide(slot, false)
  end
  assert(ok, "the reload will fail too")
  coroutine.yield()
end

---@param self mw.HeadStart
---@param mod mw.Generation
---@param found mw.Snapshot its new build
local function make_spare(self, mod, found)
  step_in_spare(self, mod.slot)
  step_in_spare(self, mod.slot, "complete_api", "server")
  local slice, bytes = {}, 0
  for path, source in pairs(snapshot.scripts(found)) do
    if bytes > 0 and bytes + #source > SLICE_BYTES then
      step_in_spare(self, mod.slot, "compile_ahead", mod.name, slice)
      slice, bytes = {}, 0
    end
    slice[path], bytes = source, bytes + #source
  end
  step_in_spare(self, mod.slot, "compile_ahead", mod.name, slice)
end

--- Begins the steps for a reload. The caller must end them with `finish`.
---@param names string[] none for all that run
---@return integer job
function HeadStart:begin(names)
  local job = { read = {} }
  job.thread = coroutine.create(function()
    for _, name in ipairs(self.running:named_or_all(names)) do
      local mod = self.running.by_name[name]
      if mod then job.read[mod] = self.sources:peek(name) end -- all in one step, so that they belong together
    end
    coroutine.yield()
    for mod, found in pairs(job.read) do
      make_spare(self, mod, found)
    end
  end)
  self.last_job = self.last_job + 1
  self.jobs[self.last_job] = job
  return self.last_job
end

---@param number integer the job
---@return boolean is_done
function HeadStart:step(number)
  local job = self.jobs[number]
  coroutine.resume(job.thread) -- an error only ends the head start
  return coroutine.status(job.thread) == "dead"
end

--- Ends a job. Until the result is closed, a reload gets the files as the job read them, except for a mod that has been
--- reloaded since, and so may already run newer ones.
---@param number integer
---@return table closable
function HeadStart:finish(number)
  local job, sources = self.jobs[number], self.sources
  self.jobs[number] = nil
  for mod, found in pairs(job.read) do
    if self.running.by_name[mod.name] == mod then sources.already_read[mod.name] = found end
    self.tidy_at[mod.slot] = time.realtime() + TIDY_AFTER_S
  end
  return on_close(function() sources.already_read = {} end)
end

--- Closes the unused VMs of one mod, if any are due.
function HeadStart:tick()
  for slot, due in pairs(next(self.jobs) and {} or self.tidy_at) do
    if time.realtime() >= due then
      self.tidy_at[slot] = nil
      return vms.close_unused(slot)
    end
  end
end

return HeadStart
