--- The services behind `mw.fleet.publish` and `subscribe`. A message is its sender's name and an encoded value.
local crypto = require "moonwire.crypto"
local generation = require "moonwire.node.mods.generation"
local plain = require "moonwire.sys.plain"
local vms = require "moonwire.sys.vms"

---@class mw.Topics
---@field jobs mw.Jobs
---@field link mw.FleetLink
---@field running mw.Running
---@field subscribed table<string, {mod: string, topic: string}> by subject
local Topics = {}
Topics.__index = Topics

---@param server mw.Server
---@return mw.Topics
function Topics.new(server)
  return setmetatable({
    jobs = server.jobs,
    link = server.link,
    running = server.running,
    subscribed = {},
  }, Topics)
end

---@param self mw.Topics
---@param mod string
---@param topic string
---@return string
local function subject_of(self, mod, topic)
  return ("moonwire.topic.%s.t%s"):format(generation.fleet_name(self.running:newest(mod)), crypto.base64(topic))
end

--- Gives a message to the mod that subscribed. If a reload has ended the subscription, it stops listening.
---@param subject string
---@param message string
function Topics:deliver(subject, message)
  local entry = self.subscribed[subject]
  local mod = entry and self.running.by_name[entry.mod]
  if not entry or (mod and vms.call(mod.slot, "fleet_message", entry.topic, plain.decode(message))) then return end
  self.subscribed[subject] = nil
  self.link:listen(subject, false)
end

---@param mod string
---@param topic string
function Topics:subscribe(mod, topic)
  local subject = subject_of(self, mod, topic)
  if not self.subscribed[subject] then self.link:listen(subject, true) end
  self.subscribed[subject] = { mod = mod, topic = topic }
end

---@param mod string
---@param topic string
---@param data string
function Topics:publish(mod, topic, data)
  local subject, message = subject_of(self, mod, topic), plain.encode(topic, self.link.name, data)
  self.link:publish(subject, message)
  self.jobs:start(function() self:deliver(subject, message) end)
end

return Topics
