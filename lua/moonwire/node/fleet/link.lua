--- The link to a real fleet: its buckets, its subjects, its directory of servers, and questions between servers.
local Bridge = require "moonwire.node.fleet.bridge"
local crypto = require "moonwire.crypto"
local envelope = require "moonwire.node.fleet.envelope"
local failure = require "moonwire.node.server.fleet.failure"
local invite = require "moonwire.shared.invite"
local options = require "moonwire.shared.options"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"

--- How long a server that is just starting waits for the buckets, how long a question waits for its answer, and how
--- long the list of servers is cached.
local START_S, ANSWER_S, LIST_KEPT_S = 10, 3, 2

---@class mw.NatsLink: mw.FleetLink
---@field access mw.Access
---@field jobs mw.Jobs
---@field lobby mw.Lobby
---@field options mw.SavedOptions
---@field running mw.Running
---@field sessions mw.Sessions
---@field ticks mw.Ticks
---@field name string
---@field key string the server's public key, in hex
---@field bridge mw.Bridge
---@field is_up boolean the program is connected to NATS
---@field connections integer how often it has connected
---@field is_prepared boolean the buckets exist
---@field problem string? why this server is not in the directory
---@field replies table<string, table|false> by the id of their question; false until they come
---@field cached_list table[]
---@field listed_at number
local NatsLink = {}
NatsLink.__index = NatsLink

---@param server mw.Server
---@param name string
---@return mw.NatsLink
function NatsLink.new(server, name)
  return setmetatable({
    access = server.access,
    jobs = server.jobs,
    lobby = server.lobby,
    options = server.options,
    running = server.running,
    sessions = server.sessions,
    ticks = server.ticks,
    name = name,
    key = server.key,
    bridge = Bridge.new(server),
    is_up = false,
    connections = 0,
    is_prepared = false,
    problem = "not connected yet",
    replies = {},
    cached_list = {},
    listed_at = -math.huge,
  }, NatsLink)
end

function NatsLink:outage()
  return not self.is_up and { reason = "offline", text = "The fleet cannot be reached." } or nil
end

--- Waits for the buckets if the server has only just started, and raises if they are not ready.
---@param self mw.NatsLink
local function await_buckets(self)
  if not self.jobs:wait_for(function() return self.is_prepared end, math.max(0, START_S - time.realtime())) then
    error(self:outage() or { reason = "unavailable", text = "The fleet's store is not ready." }, 0)
  end
end

---@param self mw.NatsLink
---@param verb string
---@param ... any
---@return any ...
local function on_bucket(self, verb, ...)
  await_buckets(self)
  return self.bridge:perform(verb, ...)
end

function NatsLink:get(bucket, key) return on_bucket(self, "get", bucket, key) end

function NatsLink:put(bucket, key, value, expected) return on_bucket(self, "put", bucket, key, value, expected) end

function NatsLink:purge(bucket, key) return on_bucket(self, "purge", bucket, key) end

--- Reads the first entry of a bucket that was written after a revision.
---@param bucket string
---@param after integer
---@return integer revision 0 if there is none
---@return string? value
---@return string key
function NatsLink:next(bucket, after) return on_bucket(self, "next", bucket, after) end

function NatsLink:publish(subject, data) self.bridge:send("publish", subject, data) end

function NatsLink:listen(subject, on) self.bridge:send(on and "subscribe" or "unsubscribe", subject) end

-- The directory

---@param self mw.NatsLink
---@return table
local function describe_self(self)
  local mods, own = {}, self.lobby.target
  for _, mod in ipairs(self.running.list) do
    mods[mod.name] = mod.snapshot.hash
  end
  return {
    name = self.name,
    title = self.options.values.name,
    address = invite.write(own.relay and own or { direct = own.direct }),
    key = self.key,
    players = self.sessions.count,
    max_players = self.access:max_players(),
    tick_ms = self.ticks:recent_times(),
    mods = mods,
  }
end

--- Writes this server's entry in the directory. After any problem the entry may have expired, so the name is then
--- claimed afresh.
function NatsLink:announce()
  local key, revision, data = "server." .. self.name, nil, nil
  if self.problem then
    revision, data = self:get("servers", key)
  end
  if data and envelope.unpack(data).key ~= self.key then
    failure.raise("taken", 'another server is called "%s"; give this one its own --fleet-name', self.name)
  end
  self:put("servers", key, envelope.pack(describe_self(self)), revision)
end

---@param is_fresh boolean? ignores the cached list
---@return table[] servers in the order of their names
function NatsLink:servers(is_fresh)
  if not is_fresh and self.is_up and time.realtime() < self.listed_at + LIST_KEPT_S then return self.cached_list end
  local by_name, at, data, key = {}, self:next("servers", 0)
  while at > 0 do
    local name = key:match "^server%.(.*)"
    if name then by_name[name] = envelope.unpack(data) end
    at, data, key = self:next("servers", at)
  end
  by_name[self.name] = not self.problem and describe_self(self) or by_name[self.name]
  self.cached_list, self.listed_at = text.sorted_keys(by_name), time.realtime()
  for index, name in ipairs(self.cached_list) do
    self.cached_list[index] = by_name[name]
  end
  return self.cached_list
end

-- Questions

--- Asks another server a question, and waits for its answer.
function NatsLink:ask(other, question, ...)
  if not options.is_fleet_name(other) or not select(2, self:get("servers", "server." .. other)) then
    failure.raise("absent", 'There is no server "%s".', text.clean(other))
  end
  local id = text.hex(crypto.random():sub(1, 8))
  self.replies[id] = false
  self:publish(
    "moonwire.ask." .. other,
    envelope.pack { id = id, from = self.name, question = question, args = { ... } }
  )
  local reply = self.jobs:wait_for(function() return self.replies[id] end, ANSWER_S)
  self.replies[id] = nil
  if not reply then return failure.raise("down", "%s does not answer.", other) end
  if not reply.ok then error(reply.result, 0) end
  return reply.result
end

--- Takes the answer to a question, unless its asker has stopped waiting.
---@param reply table
function NatsLink:take_reply(reply)
  if self.replies[reply.id] == false then self.replies[reply.id] = reply end
end

return NatsLink
