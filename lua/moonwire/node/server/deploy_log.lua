--- The history of deploys: who changed which mods, when, and how each change ended. It is kept in the database.
local copy = require "moonwire.node.base.copy"
local db = require "moonwire.sys.db"
local on_close = require "moonwire.shared.on_close"
local plain = require "moonwire.sys.plain"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

local MAX_ENTRIES, MAX_PROBLEM_BYTES = 100, 2000

local FACT = "deploy %012d"

---@alias mw.DeployOutcome "refused"|"done"|"on probation"|"passed probation"|"failed probation"|"cut short"

---@class mw.DeployEntry
---@field number integer
---@field at integer in seconds since 1970
---@field by string
---@field action "start"|"load"|"reload"|"rollback"|"unload"
---@field mods {name: string, build: string?, failed_clients: integer?}[]
---@field outcome mw.DeployOutcome
---@field ended_at integer? when its probation did
---@field problem string?
---@field clients integer how many were online, or have joined while it ran
---@field failed_clients integer how many of those could not run one of its mods, or reported an error in it

---@class mw.DeployLog
---@field calendar mw.Calendar
---@field outbox mw.Outbox
---@field sessions mw.Sessions
---@field by string who is deploying just now
---@field entries mw.DeployEntry[] oldest first
---@field current table<string, mw.DeployEntry> by mod: the one that put its running build in service
---@field failed table<mw.Session, table<table, true>> the entries, and their mods, for which each has been counted
local DeployLog = {}
DeployLog.__index = DeployLog

---@param server mw.Server
---@return mw.DeployLog
function DeployLog.new(server)
  return setmetatable({
    calendar = server.calendar,
    outbox = server.outbox,
    sessions = server.sessions,
    by = "the server",
    entries = {},
    current = {},
    failed = setmetatable({}, { __mode = "k" }),
  }, DeployLog)
end

--- A failed write does not raise here, because it stops the server at its next commit anyway.
---@param entry mw.DeployEntry
local function save(entry) pcall(sql.set_fact, FACT:format(entry.number), entry) end

function DeployLog:load()
  for index, row in ipairs(db.read "SELECT value FROM facts WHERE name GLOB 'deploy *' ORDER BY name") do
    local entry = plain.decode(row[1])
    if entry.outcome == "on probation" then entry.outcome = "cut short" end
    self.entries[index] = entry
  end
end

--- Calls a function, and has its deploys recorded as somebody's.
---@param who string
---@param fn function
---@param ... any
---@return any ...
function DeployLog:on_behalf_of(who, fn, ...)
  local before = self.by
  local _ <close> = on_close(function() self.by = before end)
  self.by = who
  return fn(...)
end

--- Records a deploy that has just been made or refused.
---@param action string
---@param mods {name: string, build: string?}[]
---@param outcome mw.DeployOutcome
---@param problem string?
---@return mw.DeployEntry
function DeployLog:add(action, mods, outcome, problem)
  local last = self.entries[#self.entries]
  local entry = {
    number = last and last.number + 1 or 1,
    at = self.calendar:seconds(),
    by = self.by,
    action = action,
    mods = mods,
    outcome = outcome,
    problem = problem and text.cut(self.outbox:redact(problem), MAX_PROBLEM_BYTES),
    clients = self.sessions.count,
    failed_clients = 0,
  }
  table.insert(self.entries, entry)
  save(entry)
  if #self.entries > MAX_ENTRIES then pcall(sql.set_fact, FACT:format(table.remove(self.entries, 1).number), nil) end
  for _, mod in ipairs(outcome ~= "refused" and mods or {}) do
    self.current[mod.name] = mod.build and entry
  end
  return entry
end

--- Records how a deploy's probation has ended.
---@param entry mw.DeployEntry?
---@param outcome mw.DeployOutcome
---@param problem string?
function DeployLog:conclude(entry, outcome, problem)
  if not entry or entry.outcome ~= "on probation" then return end
  entry.outcome, entry.ended_at = outcome, self.calendar:seconds()
  entry.problem = problem and text.cut(self.outbox:redact(problem), MAX_PROBLEM_BYTES)
  save(entry)
end

--- Counts a client that has joined.
function DeployLog:count_client()
  local counted = {}
  for _, entry in pairs(self.current) do
    entry.clients, counted[entry] = entry.clients + (counted[entry] and 0 or 1), true
  end
end

---@param entry mw.DeployEntry
---@param name string one of its mods
---@return {failed_clients: integer?}
local function part_of(entry, name)
  for _, mod in ipairs(entry.mods) do
    if mod.name == name then return mod end
  end
  return {}
end

--- Counts a client that cannot run a mod's build, or has reported an error in it.
---@param name string
---@param session mw.Session
function DeployLog:count_failed_client(name, session)
  local entry, counted = self.current[name], self.failed[session] or {}
  if not entry or counted[part_of(entry, name)] then return end
  for _, failing in ipairs { entry, part_of(entry, name) } do
    failing.failed_clients = (failing.failed_clients or 0) + (counted[failing] and 0 or 1)
    counted[failing] = true
  end
  self.failed[session] = counted
  if entry.number >= self.entries[1].number then save(entry) end
end

--- Returns the entry that put a mod's running build in service, counting only the clients on which that mod failed.
---@param name string
---@return mw.DeployEntry?
function DeployLog:describe_current(name)
  local entry = self.current[name] and copy(self.current[name])
  if entry then entry.failed_clients = part_of(entry, name).failed_clients or 0 end
  return entry
end

--- Returns the newest entry that names a mod, other than one.
---@param name string
---@param but_not mw.DeployEntry?
---@return mw.DeployEntry?
function DeployLog:latest(name, but_not)
  for index = #self.entries, 1, -1 do
    for _, mod in ipairs(self.entries[index] ~= but_not and self.entries[index].mods or {}) do
      if mod.name == name then return self.entries[index] end
    end
  end
end

return DeployLog
