--- The program's part of a fleet. The node decides what to publish and store, and says so in notices of the type
--- "fleet". This carries them out through NATS, and gives the node the results and the incoming messages.
local Buckets = require "moonwire.program.fleet.buckets"
local JetStream = require "moonwire.program.fleet.jetstream"
local loop = require "moonwire.program.base.loop"
local nats = require "moonwire.nats"
local text = require "moonwire.text"
local uv = require "luv"

local EXPIRE_EVERY_MS, MESSAGES_AT_ONCE = 50, 200

---@class mw.FleetClient
---@field node mw.CoreNode
---@field jetstream mw.JetStream
---@field buckets mw.Buckets
---@field awaited table<integer, mw.OnAnswer> by number: the `ctl` commands that the node has yet to answer
local FleetClient = {}
FleetClient.__index = FleetClient

---@param node mw.CoreNode
---@return mw.FleetClient
function FleetClient.new(node)
  local jetstream = JetStream.new()
  return setmetatable(
    { node = node, jetstream = jetstream, buckets = Buckets.new(jetstream), awaited = {} },
    FleetClient
  )
end

---@param settings table<string, any> the server's options
---@return integer descriptor readable when a message has arrived
local function open_connection(settings)
  local urls = text.words((settings.fleet:gsub(",", " ")))
  for _, key in ipairs { "fleet_creds", "fleet_ca", "fleet_cert", "fleet_key" } do
    local readable, problem = uv.fs_open(settings[key] or "/dev/null", "r", 0)
    if not readable then text.fail("cannot read the file of --%s: %s", key:gsub("_", "-"), problem) end
    uv.fs_close(readable)
  end
  if (settings.fleet_cert == nil) ~= (settings.fleet_key == nil) then
    error("--fleet-cert and --fleet-key go together", 0)
  end
  local tls = settings.fleet:find "tls://" ~= nil or settings.fleet_ca ~= nil or settings.fleet_cert ~= nil
  loop.at_close(nats.close)
  local ok, result = pcall(
    nats.open,
    urls,
    "moonwire",
    tls,
    settings.fleet_creds,
    settings.fleet_ca,
    settings.fleet_cert,
    settings.fleet_key
  )
  return ok and result or text.fail("cannot join the fleet: %s", result)
end

--- Handles a bounded number of messages, so that a flood of them cannot hold up the tick.
---@param self mw.FleetClient
local function receive(self)
  local jetstream = self.jetstream
  for _ = 1, MESSAGES_AT_ONCE do
    local kind, subject, data = nats.receive()
    if not kind then break end
    if kind == "up" or kind == "down" then
      jetstream:set_connected(kind == "up")
      local why = subject and subject:gsub("^Expected 'PONG'.*", "NATS hung up; does it accept the certificate?")
      self.node:call("fleet", kind, why)
    elseif subject:sub(1, #jetstream.inbox) == jetstream.inbox then
      jetstream:answer(subject, kind, data)
    else
      self.node:call("fleet", "message", subject, data, nats.dropped())
    end
  end
  loop.deliver_notices()
end

--- Starts connecting to NATS. Raises for a mistake in the settings, but not if NATS is down.
---@param settings table<string, any>
function FleetClient:connect(settings)
  local poll, timer = uv.new_poll(open_connection(settings)), uv.new_timer()
  poll:start("r", loop.guard(function() receive(self) end))
  timer:start(EXPIRE_EVERY_MS, EXPIRE_EVERY_MS, loop.guard(function() self.jetstream:expire() end))
  loop.at_reset(function()
    poll:close()
    timer:close()
  end)
  nats.send("subscribe", self.jetstream.inbox .. "*")
end

--- Carries out a notice of the type "fleet". An operation on a bucket runs in a coroutine, since it waits for replies.
---@param notice mw.Notice
function FleetClient:perform(notice)
  local verb, args = notice.verb, notice.args
  if verb == "answer" then
    local done = self.awaited[args[1]]
    self.awaited[args[1]] = nil
    return done and done(args[2])
  end
  if not Buckets[verb] then return nats.send(verb, args[1], args[2]) end
  coroutine.wrap(
    function()
      self.node:call("fleet", "done", notice.number, pcall(Buckets[verb], self.buckets, table.unpack(args, 1, args.n)))
    end
  )()
end

--- Calls `done` when the node gives the answer to a `ctl` command that involves other servers.
---@param number integer
---@param done mw.OnAnswer
function FleetClient:await_answer(number, done) self.awaited[number] = done end

return FleetClient
