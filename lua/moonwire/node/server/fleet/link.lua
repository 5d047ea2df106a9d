--- How a server reaches its fleet. This is a lone server's: a fleet of one, whose data is in its own store.
--- moonwire.fleet.member replaces the functions. Those that are not marked otherwise are for jobs, and may fail.
local access = require "moonwire.node.server.access"
local jobs = require "moonwire.node.server.fleet.jobs"
local plain = require "moonwire.sys.plain"
local sessions = require "moonwire.node.server.sessions"
local values = require "moonwire.node.store.values"

---@class mw.Link
---@field next fun(bucket: string, after: integer): integer, string?, string only in a fleet: a revision, value and key
local link = {
  name = "local",
  answers = {}, ---@type table<string, fun(...): any> to other servers' questions, by name; they do not wait
  on_message = nil, ---@type fun(subject: string, data: string)?
}

--- Not for a job.
---@return mw.Failure? why nothing can be sent just now
function link.outage() end

---@param bucket string
---@param key string
---@return integer revision 0 if it was never written
---@return string? value
function link.get(bucket, key)
  local revision, value = plain.decode(values.get(key:match "^[^.]*" .. "@" .. bucket, key) or "")
  return revision or 0, value
end

---@param bucket string
---@param key string
---@param value string? nil deletes
---@param expected integer?
---@return integer revision
function link.put(bucket, key, value, expected)
  local revision = link.get(bucket, key)
  if (expected or revision) ~= revision then jobs.fail("conflict", "Somebody else changed it first.") end
  values.set(key:match "^[^.]*" .. "@" .. bucket, key, plain.encode(key, revision + 1, value))
  return revision + 1
end

--- Not for a job, and neither is `listen`. Only other servers hear it.
---@type fun(subject: string, data: string)
function link.publish(_, _) end

---@type fun(subject: string, on: boolean)
function link.listen(_, _) end

---@type fun(is_fresh: boolean?): table[]
function link.servers(_)
  return {
    { name = link.name, title = access.values.name, players = sessions.count, max_players = access.max_players() },
  }
end

---@type fun(server: string, question: string, ...: any): any
function link.ask(server) return jobs.fail("absent", 'There is no server "%s".', server) end

---@type fun(bucket: string, key: string)
function link.purge(_, _) end

return link
