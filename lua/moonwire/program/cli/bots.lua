--- `moonwire bots`: many players in one process. Each is a whole client, with a new key and nothing on disk.
local core = require "moonwire.core"
local invite = require "moonwire.shared.invite"
local json = require "moonwire.program.base.json"
local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local options = require "moonwire.shared.options"
local text = require "moonwire.shared.text"

--- A server ignores more than 32 handshakes at once from one address.
local HANDSHAKES_AT_ONCE, MAX_DISTINCT_LINES = 30, 1000

local bots = {} ---@type mw.CoreNode[]
local counts = { settled = 0, ready = 0, closed = 0, errors = 0 }
local logged, logged_count = {}, 0 ---@type table<string, true>, integer

--- Bots run the same scripts, so they have the same things to say.
---@param level string
---@param message string
---@param mod string?
local function log_once(level, message, mod)
  if logged[message] or logged_count == MAX_DISTINCT_LINES then return end
  logged[message], logged_count = true, logged_count + 1
  log.write { type = "log", level = level, side = "bots", mod = mod, text = message }
end

local function print_status()
  local status = { joined = counts.ready, closed = counts.closed, errors = counts.errors }
  for _, node in ipairs(bots) do
    local traffic = node:call "traffic"
    for _, name in ipairs { "datagrams_in", "datagrams_out", "bytes_in", "bytes_out", "samples" } do
      status[name] = (status[name] or 0) + traffic[name]
    end
  end
  io.stdout:write(json.encode(status), "\n"):flush()
end

---@param line string
local function obey(line)
  if text.trim(line) == "/quit" then return loop.stop(counts.errors + counts.closed > 0 and 1 or 0) end
  if text.trim(line) == "/status" then return print_status() end
  for _, node in ipairs(bots) do
    node:call("line", line)
  end
end

--- Input waits until each bot has joined or failed to, so that a script's lines and its verdict are about them all.
---@param count integer
local function settle(count)
  counts.settled = counts.settled + 1
  if counts.settled == count and not loop.is_stopping() then loop.read_input(obey) end
end

---@param flags table the command line
local function add_bot(flags)
  if #bots == flags.count or loop.is_stopping() then return end
  local node, name, in_handshake = core.node(), flags.name .. #bots + 1, true
  bots[#bots + 1] = node
  local joining = options.for_node("bots", options.from_flags("bots", flags))
  joining.name, joining.any_name = name, true
  joining.password = joining.password or os.getenv "MOONWIRE_PASSWORD"
  node:call("join", invite.apply(flags.target, joining))
  loop.add(node, function(notice)
    if notice.type == "print" then
      io.stdout:write(name, ": ", text.clean_lines(notice.text), "\n"):flush()
    elseif notice.type == "log" then
      counts.errors = counts.errors + (notice.fault and 1 or 0)
      log_once(notice.level, notice.text, notice.mod)
    elseif notice.type == "ready" then
      in_handshake, counts.ready = false, counts.ready + 1
      if counts.ready == flags.count then log_once("info", ("all %d bots have joined"):format(counts.ready)) end
      settle(flags.count)
      add_bot(flags)
    elseif notice.type == "closed" and notice.reason ~= "quit" then
      counts.closed = counts.closed + 1
      log_once("error", notice.text)
      if in_handshake then flags.count = #bots end -- the rest would fare no better
      if counts.closed == #bots then loop.stop(notice.reason == "stopped" and 0 or 1) end
      if in_handshake then settle(flags.count) end
    end
  end)
end

---@param flags table the command line
---@return integer exit_code
return function(flags)
  for _ = 1, HANDSHAKES_AT_ONCE do
    add_bot(flags)
  end
  return loop.run()
end
