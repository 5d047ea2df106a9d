--- The errors that `ctl errors` lists: those of the server's scripts, and those that clients say they have had.
---
--- Nothing can verify a client's report. So reports have a list of their own, and reach neither the log nor a mod's
--- probation.
local ErrorList = require "moonwire.node.base.error_list"
local control = require "moonwire.node.base.control"
local error_text = require "moonwire.node.base.error_text"
local limits = require "moonwire.node.base.error_reports"
local text = require "moonwire.text"
local token_bucket = require "moonwire.node.base.token_bucket"

local MAX_ERRORS, MAX_NAMES = 200, 5
local MAX_MESSAGE_BYTES, MAX_FRAMES, MAX_FRAME_BYTES = 1000, 24, 200

---@class mw.ScriptError one error, as `ctl errors --json` gives it
---@field number integer for `ctl errors --spec`
---@field mod string?
---@field side "server"|"client"
---@field file string?
---@field line integer?
---@field message string
---@field callback string?
---@field traceback string[]
---@field count integer
---@field first_utc integer
---@field last_utc integer
---@field build string?
---@field is_running_build boolean
---@field is_rehearsed boolean? it happened in a rehearsal, and to no player
---@field reported_by string[]? players; the text is from the first

---@class mw.ScriptErrors
---@field accounts mw.Accounts
---@field calendar mw.Calendar
---@field deploy_log mw.DeployLog
---@field outbox mw.Outbox
---@field running mw.Running
---@field sessions mw.Sessions
---@field lists table<"server"|"client", mw.ErrorList>
---@field last_number integer
local ScriptErrors = {}
ScriptErrors.__index = ScriptErrors

---@param server mw.Server
---@return mw.ScriptErrors
function ScriptErrors.new(server)
  return setmetatable({
    accounts = server.accounts,
    calendar = server.calendar,
    deploy_log = server.deploy_log,
    outbox = server.outbox,
    running = server.running,
    sessions = server.sessions,
    lists = { server = ErrorList.new(MAX_ERRORS), client = ErrorList.new(MAX_ERRORS) },
    last_number = 0,
  }, ScriptErrors)
end

--- Parses an error and cuts it to size. The values of secret settings are taken out first, so that no list holds one.
---@param self mw.ScriptErrors
---@param problem string
---@return mw.ParsedError
local function read(self, problem)
  local parsed = error_text.parse(self.outbox:redact(problem))
  parsed.file = parsed.file and text.cut(parsed.file, MAX_FRAME_BYTES)
  parsed.message = text.cut(parsed.message, MAX_MESSAGE_BYTES)
  local frames = {}
  for index = 1, math.min(#parsed.traceback, MAX_FRAMES) do
    frames[index] = text.cut(parsed.traceback[index], MAX_FRAME_BYTES)
  end
  parsed.traceback = frames
  return parsed
end

---@param self mw.ScriptErrors
---@param entry mw.ListedError
local function stamp(self, entry)
  if not entry.number then
    self.last_number = self.last_number + 1
    entry.number = self.last_number
  end
  entry.last_utc = self.calendar:seconds()
  entry.first_utc = entry.first_utc or entry.last_utc
end

--- Lists an error on the server, under the mod whose file it names.
---@param name string? the mod that was running
---@param problem string
---@param label string? which callback
---@param incoming table<string, mw.Snapshot>? the builds of a failed deploy, which are not the running ones
---@return mw.ListedError
function ScriptErrors:add(name, problem, label, incoming)
  local named = error_text.mod_of(problem)
  if named and (incoming or self.running:newest(named)) then name = named end
  local mod = name and self.running:newest(name)
  local found = mod and mod.snapshot
  if incoming then found = incoming[name] end
  local parsed = read(self, problem)
  local entry = self.lists.server:add(name, parsed, name or "", label or "", 1, found and found.hash)
  entry.parsed, entry.label, entry.build = parsed, self.outbox:redact(label), found and found.hash
  stamp(self, entry)
  return entry
end

--- Lists an error of a rehearsal, apart from the same one in real play.
---@param found mw.ReplayedError
---@param builds table<string, mw.Snapshot> that were rehearsed
---@return integer number
function ScriptErrors:add_rehearsed(found, builds)
  local parsed, build = read(self, found.problem), builds[found.mod] and builds[found.mod].hash
  local entry = self.lists.server:add(found.mod, parsed, "", "a rehearsal", 0, "rehearsed " .. (build or ""))
  entry.parsed, entry.label, entry.build, entry.builds, entry.count = parsed, found.label, build, builds, found.count
  stamp(self, entry)
  return entry.number
end

--- Finds an error of the server's by its number, or raises.
---@param number integer
---@return mw.ListedError
---@return mw.ErrorIdentity
function ScriptErrors:find(number)
  for _, entry in ipairs(self.lists.client:all()) do
    if entry.number == number then
      text.fail("error %d is a client's, and a server records nothing of what happens on one", number)
    end
  end
  for _, entry in ipairs(self.lists.server:all()) do
    if entry.number == number then
      local mods, parsed = { entry.mod }, entry.parsed
      for _, frame in ipairs(parsed.traceback) do
        mods[#mods + 1] = frame:match "^[^/]*"
      end
      return entry, { file = parsed.file, line = parsed.line, shape = error_text.shape(parsed.message), mods = mods }
    end
  end
  error(('there is no error %d; "errors" lists them with their numbers'):format(number), 0)
end

--- Lists the error of a deploy that was refused, unless it concerns no mod, as when a name was mistyped.
---@param problem string
---@param label string
---@param incoming table<string, mw.Snapshot> the builds that could be read
function ScriptErrors:add_failed_deploy(problem, label, incoming)
  local names = text.sorted_keys(incoming)
  if not names[1] and not error_text.mod_of(problem) then return end
  local first_word = problem:match "^[%w_%-]+"
  self:add(incoming[first_word] and first_word or names[1], problem, label, incoming)
end

---@param report any
---@return boolean
local function is_valid(report)
  return type(report) == "table"
    and type(report.mod) == "string"
    and text.is_hash(report.build)
    and control.is_text(report.text, limits.MAX_TEXT_BYTES)
    and (report.callback == nil or control.is_text(report.callback, limits.MAX_CALLBACK_BYTES))
    and math.type(report.count) == "integer"
    and report.count >= 1
    and report.count <= limits.MAX_COUNT
end

--- Puts a player among those who reported an error. The one whose text is shown stays first.
---@param entry mw.ListedError
---@param name string
---@param is_quoted boolean
local function add_name(entry, name, is_quoted)
  local names = { is_quoted and name or entry.names[1] }
  if name ~= names[1] then names[2] = name end
  for _, other in ipairs(entry.names or {}) do
    if other ~= name and other ~= names[1] and #names < MAX_NAMES then names[#names + 1] = other end
  end
  entry.names = names
end

--- Lists one report. So that no player can rewrite what another said, its text replaces the listed one only if that
--- came from the same machine.
---@param self mw.ScriptErrors
---@param account mw.Account
---@param report {mod: string, build: string, text: string, callback: string?, count: integer}
local function add_report(self, account, report)
  local parsed, machine = read(self, report.text), self.accounts:machine_of(account.id)
  local entry = self.lists.client:add(report.mod, parsed, machine, report.mod, report.count, report.build)
  if account.session and report.build == self.running.by_name[report.mod].snapshot.client_hash then
    self.deploy_log:count_failed_client(report.mod, account.session)
  end
  local is_quoted = not entry.parsed or entry.machine == machine
  if is_quoted then
    entry.parsed, entry.label, entry.build, entry.machine = parsed, report.callback, report.build, machine
  end
  add_name(entry, account.name, is_quoted)
  stamp(self, entry)
end

--- Handles a client's `errors`. A report of a mod that is not running is ignored, since it may have crossed an unload.
---@param session mw.Session
---@param reports any
function ScriptErrors:receive(session, reports)
  local is_list = type(reports) == "table" and #reports <= limits.MAX_REPORTS
  control.require(session.scripts and is_list, "a malformed list of errors")
  session.may_report = session.may_report or token_bucket(limits.MESSAGES_PER_S, limits.MESSAGE_BURST)
  if not session.may_report() then
    self.sessions:refused(session.peer, "a report of errors", "rate")
    return
  end
  for index = 1, #reports do
    control.require(is_valid(reports[index]), "a malformed report of an error")
  end
  for _, report in ipairs(reports) do
    if self.running.by_name[report.mod] then add_report(self, session.account, report) end
  end
end

--- Whether the error is in that mod, or in an export that it called.
---@param entry mw.ListedError
---@param name string? none for any mod
---@return boolean
local function concerns(entry, name)
  for _, frame in ipairs(name and entry.parsed.traceback or {}) do
    if frame:match "^[^/]*" == name then return true end
  end
  return not name or entry.mod == name
end

---@param self mw.ScriptErrors
---@param side "server"|"client"
---@param entry mw.ListedError
---@return mw.ScriptError
local function describe(self, side, entry)
  local mod = self.running.by_name[entry.mod]
  return {
    number = entry.number,
    mod = entry.mod,
    side = side,
    file = entry.parsed.file,
    line = entry.parsed.line,
    message = entry.parsed.message,
    callback = entry.label,
    traceback = entry.parsed.traceback,
    count = entry.count,
    first_utc = entry.first_utc,
    last_utc = entry.last_utc,
    build = entry.build,
    is_running_build = mod ~= nil
      and entry.build == (side == "server" and mod.snapshot.hash or mod.snapshot.client_hash),
    is_rehearsed = entry.builds and true,
    reported_by = entry.names,
  }
end

--- Lists the server's errors and then the clients', each with the latest first.
---@param name string? only those that concern this mod
---@param most integer? of each side
---@return mw.ScriptError[]
function ScriptErrors:list(name, most)
  local list = {}
  for _, side in ipairs { "server", "client" } do
    local all, before = self.lists[side]:all(), #list
    for index = #all, 1, -1 do
      if #list - before ~= most and concerns(all[index], name) then
        list[#list + 1] = describe(self, side, all[index])
      end
    end
  end
  return list
end

--- Counts the errors of the builds that run now.
---@return table<string, integer> server by mod, like the next
---@return table<string, integer> client
function ScriptErrors:count_current()
  local counts = { server = {}, client = {} }
  for _, listed in ipairs(self:list()) do
    if listed.is_running_build and not listed.is_rehearsed then
      counts[listed.side][listed.mod] = (counts[listed.side][listed.mod] or 0) + listed.count
    end
  end
  return counts.server, counts.client
end

--- Drops the errors that a player has reported or that name them.
---@param name string
function ScriptErrors:forget_player(name)
  local as_word = "[^%w_]" .. name:gsub("%p", "%%%0") .. "[^%w_]"
  for _, list in pairs(self.lists) do
    for _, entry in ipairs(list:all()) do
      local said = table.concat(entry.names or {}, "\n") .. "\n" .. entry.parsed.message
      if ("\n" .. said .. "\n"):find(as_word) then list:remove(entry) end
    end
  end
end

---@param name string? only those that concern this mod
function ScriptErrors:clear(name)
  for _, list in pairs(self.lists) do
    for _, entry in ipairs(list:all()) do
      if concerns(entry, name) then list:remove(entry) end
    end
  end
end

return ScriptErrors
