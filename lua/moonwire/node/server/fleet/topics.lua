--- The services behind `mw.fleet.publish` and `subscribe`. A message is its sender's name and an encoded value.
local crypto = require "moonwire.crypto"
local jobs = require "moonwire.node.server.fleet.jobs"
local link = require "moonwire.node.server.fleet.link"
local plain = require "moonwire.sys.plain"
local running = require "moonwire.node.mods.running"
local vms = require "moonwire.sys.vms"

local topics = {}

local heard = {} ---@type table<string, {mod: string, topic: string}> by subject

---@param mod string
---@param topic string
---@return string
local function subject_of(mod, topic)
  return ("moonwire.topic.%s.t%s"):format(running.fleet_name(running.newest(mod)), crypto.base64(topic))
end

--- A subscription that a reload has ended is given up at its next message.
---@param subject string
---@param message string
function link.on_message(subject, message)
  local entry = heard[subject]
  local mod = entry and running.by_name[entry.mod]
  if not entry or (mod and vms.call(mod.slot, "fleet_message", entry.topic, plain.decode(message))) then return end
  heard[subject] = nil
  link.listen(subject, false)
end

---@param mod string
---@param topic string
function topics.subscribe(mod, topic)
  local subject = subject_of(mod, topic)
  if not heard[subject] then link.listen(subject, true) end
  heard[subject] = { mod = mod, topic = topic }
end

---@param mod string
---@param topic string
---@param data string
function topics.publish(mod, topic, data)
  local subject, message = subject_of(mod, topic), plain.encode(topic, link.name, data)
  link.publish(subject, message)
  jobs.start(function() link.on_message(subject, message) end)
end

return topics
