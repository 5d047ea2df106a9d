--- The fleet link of a server that is in no fleet. It behaves as a fleet of one, whose shared data is in its own store,
--- so that `mw.fleet` works everywhere. node/fleet/link.lua is the link to a real fleet.
local failure = require "moonwire.node.server.fleet.failure"
local plain = require "moonwire.sys.plain"

--- How a server reaches its fleet. `outage`, `publish` and `listen` return at once. The rest may wait and may raise an
--- mw.Failure, so they must be called from a job.
---@class mw.FleetLink
---@field name string this server's name in the fleet
---@field outage fun(self): mw.Failure? why nothing can be sent just now
---@field get fun(self, bucket: string, key: string): integer, string? the revision, 0 if never written, and the value
---@field put fun(self, bucket: string, key: string, value: string?, expected: integer?): integer returns the revision
---@field purge fun(self, bucket: string, key: string) forgets that a key was ever written
---@field publish fun(self, subject: string, data: string) only other servers hear it
---@field listen fun(self, subject: string, on: boolean)
---@field servers fun(self, is_fresh: boolean?): table[]
---@field ask fun(self, server: string, question: string, ...: any): any

---@class mw.LoneLink: mw.FleetLink
---@field access mw.Access
---@field options mw.SavedOptions
---@field sessions mw.Sessions
---@field values mw.Values
---@field name string
local LoneLink = {}
LoneLink.__index = LoneLink

---@param server mw.Server
---@return mw.LoneLink
function LoneLink.new(server)
  return setmetatable({
    access = server.access,
    options = server.options,
    sessions = server.sessions,
    values = server.values,
    name = "local",
  }, LoneLink)
end

function LoneLink:outage() end

function LoneLink:get(bucket, key)
  local revision, value = plain.decode(self.values:get(key:match "^[^.]*" .. "@" .. bucket, key) or "")
  return revision or 0, value
end

function LoneLink:put(bucket, key, value, expected)
  local revision = self:get(bucket, key)
  if (expected or revision) ~= revision then failure.raise("conflict", "Somebody else changed it first.") end
  self.values:set(key:match "^[^.]*" .. "@" .. bucket, key, plain.encode(key, revision + 1, value))
  return revision + 1
end

function LoneLink:purge() end

function LoneLink:publish() end

function LoneLink:listen() end

function LoneLink:servers()
  return {
    {
      name = self.name,
      title = self.options.values.name,
      players = self.sessions.count,
      max_players = self.access:max_players(),
    },
  }
end

function LoneLink:ask(other) return failure.raise("absent", 'There is no server "%s".', other) end

return LoneLink
