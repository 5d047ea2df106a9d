--- The requests that the host sends in its own name, and the answers and denials that it is told of.
local atomically = require "moonwire.node.base.atomically"
local rpc = require "moonwire.sys.rpc"
local text = require "moonwire.text"
local vms = require "moonwire.sys.vms"
local wording = require "moonwire.shared.denial_wording"

local MAX_WARNINGS = 200

---@class mw.Requests
---@field outbox mw.Outbox
---@field running mw.Running
---@field translator mw.Translator
---@field warned table<string, true> the warnings that have been logged
---@field warned_count integer
local Requests = {}
Requests.__index = Requests

---@param client mw.Client
---@return mw.Requests
function Requests.new(client)
  return setmetatable({
    outbox = client.outbox,
    running = client.running,
    translator = client.translator,
    warned = {},
    warned_count = 0,
  }, Requests)
end

--- Sends a request, hold or input. The answer comes as a notice with this token.
---@param token integer
---@param name string
---@param fields table?
---@param down boolean? for a hold
---@return boolean answered false for an input
function Requests:send(token, name, fields, down)
  local id, mod = self.running:declaration("messages", name)
  local kind = mod.schema.messages[name:match "[^.]*$"].kind
  if kind == "event" or (kind == "hold") ~= (down ~= nil) then text.fail('"%s" is declared as %s', name, kind) end
  atomically(rpc.request, id, fields, token, down)
  return kind ~= "input"
end

--- Returns a denial for the host. Its text is the server's, or else the mod's wording, or else Moonwire's.
---@param self mw.Requests
---@param mod mw.Generation? the one that declares the message, if this client runs it
---@param reason string
---@param why string
---@return mw.Denial
local function word_denial(self, mod, reason, why)
  local sentence = why ~= "" and why or mod and vms.call(mod.slot, "word", reason) or wording(reason)
  return { reason = reason, text = self.translator:show(sentence) }
end

--- Tells the host of an answer.
---@param token integer
---@param name string
---@param reply any
---@param reason string? if it was denied
---@param why string
function Requests:answered(token, name, reply, reason, why)
  local mod = self.running.by_name[name:match "^(.*)%."]
  local denial = reason and word_denial(self, mod, reason, why)
  self.outbox:push { type = "answer", token = token, name = name, reply = reply, denial = denial }
end

--- Tells the host and the mod that the server refused an input.
---@param name string
---@param reason string
---@param why string
function Requests:input_denied(name, reason, why)
  local mod = self.running.by_name[name:match "^(.*)%."]
  self.outbox:push { type = "denied", name = name, denial = word_denial(self, mod, reason, why) }
  if mod then vms.call(mod.slot, "answer", 0, name, nil, reason, why) end
end

--- Warns once of a message that was dropped or has no handler. Other players choose some of the names, so the number
--- of warnings is limited.
---@param mod string?
---@param what string
---@param reason string? nil if it has no handler
function Requests:warn_unhandled(mod, what, reason)
  local message = reason and ("dropped %s: %s"):format(what, reason) or ('the event "%s" has no mw.handle'):format(what)
  if self.warned[message] or self.warned_count == MAX_WARNINGS then return end
  self.warned[message], self.warned_count = true, self.warned_count + 1
  self.outbox:log("warn", mod, message)
end

return Requests
