--- The program's part of a fleet: it carries out what the node asks of NATS, and tells the node what comes of it.
local buckets = require "moonwire.program.fleet.buckets"
local jetstream = require "moonwire.program.fleet.jetstream"
local loop = require "moonwire.program.base.loop"
local nats = require "moonwire.nats"
local text = require "moonwire.shared.text"
local uv = require "luv"

local EXPIRE_EVERY_MS, LETTERS_AT_ONCE = 50, 200

local program = {}

local later = {} ---@type table<integer, fun(answer: mw.Answer)> commands that take their time

---@param chosen table<string, any> the server's options
---@return integer descriptor
local function connect(chosen)
  local urls = text.words((chosen.fleet:gsub(",", " ")))
  for _, key in ipairs { "fleet_creds", "fleet_ca", "fleet_cert", "fleet_key" } do
    local readable, problem = uv.fs_open(chosen[key] or "/dev/null", "r", 0)
    if not readable then text.fail("cannot read the file of --%s: %s", key:gsub("_", "-"), problem) end
    uv.fs_close(readable)
  end
  if (chosen.fleet_cert == nil) ~= (chosen.fleet_key == nil) then
    error("--fleet-cert and --fleet-key go together", 0)
  end
  local tls = chosen.fleet:find "tls://" ~= nil or chosen.fleet_ca ~= nil or chosen.fleet_cert ~= nil
  loop.at_close(nats.close)
  local ok, bell =
    pcall(nats.open, urls, "moonwire", tls, chosen.fleet_creds, chosen.fleet_ca, chosen.fleet_cert, chosen.fleet_key)
  return ok and bell or text.fail("cannot join the fleet: %s", bell)
end

---@param node mw.CoreNode
---@param chosen table<string, any>
function program.start(node, chosen)
  local function receive()
    for _ = 1, LETTERS_AT_ONCE do -- the rest wait for the tick
      local kind, subject, data = nats.receive()
      if not kind then break end
      if kind == "up" or kind == "down" then
        jetstream.down_since = kind == "down" and (jetstream.down_since or uv.now()) or nil
        node:call(
          "fleet",
          kind,
          subject and (subject:gsub("^Expected 'PONG'.*", "NATS hung up; does it accept the certificate?"))
        )
      elseif subject:sub(1, #jetstream.INBOX) == jetstream.INBOX then
        jetstream.answer(subject, kind, data)
      else
        node:call("fleet", "message", subject, data, nats.dropped())
      end
    end
    loop.deliver_notices()
  end
  uv.new_poll(connect(chosen)):start("r", loop.guard(receive))
  uv.new_timer():start(EXPIRE_EVERY_MS, EXPIRE_EVERY_MS, loop.guard(jetstream.expire))
  nats.send("subscribe", jetstream.INBOX .. "*")
end

--- Takes a notice of the type "fleet".
---@param node mw.CoreNode
---@param notice mw.Notice
function program.obey(node, notice)
  local verb, args = notice.verb, notice.args
  if verb == "answer" then
    local done = later[args[1]]
    later[args[1]] = nil
    return done and done(args[2])
  end
  if not buckets[verb] then return nats.send(verb, args[1], args[2]) end
  coroutine.wrap(
    function() node:call("fleet", "done", notice.number, pcall(buckets[verb], table.unpack(args, 1, args.n))) end
  )()
end

--- Has a command wait for an answer that the node gives later.
---@param operate mw.Operate
---@return mw.Operate
function program.wrap(operate)
  return function(words, who, done)
    operate(words, who, function(answer)
      if not answer.data.later then return done(answer) end
      later[answer.data.later] = done
    end)
  end
end

return program
