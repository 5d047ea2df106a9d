--- `moonwire bots`: many players in one process. Each is a whole client, with a new key and nothing on disk.
local core = require "moonwire.core"
local input = require "moonwire.program.base.input"
local invite = require "moonwire.shared.invite"
local json = require "moonwire.program.base.json"
local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local options = require "moonwire.shared.options"
local text = require "moonwire.text"

--- A server ignores more than 32 handshakes at once from one address.
local HANDSHAKES_AT_ONCE, MAX_DISTINCT_LINES = 30, 1000

---@class mw.Bots
---@field flags table the command line
---@field wanted integer how many are to join
---@field nodes mw.CoreNode[]
---@field counts {attempts_ended: integer, ready: integer, closed: integer, errors: integer, logged: integer}
---@field logged table<string, true>

--- Logs a line unless it has been logged before. All bots run the same scripts, so they would repeat each other.
---@param self mw.Bots
---@param level string
---@param message string
---@param mod string?
local function log_once(self, level, message, mod)
  if self.logged[message] or self.counts.logged == MAX_DISTINCT_LINES then return end
  self.logged[message], self.counts.logged = true, self.counts.logged + 1
  log.write { type = "log", level = level, side = "bots", mod = mod, text = message }
end

---@param self mw.Bots
local function print_status(self)
  local status = { joined = self.counts.ready, closed = self.counts.closed, errors = self.counts.errors }
  for _, node in ipairs(self.nodes) do
    local traffic = node:call "traffic"
    status.corrections = (status.corrections or 0) + node:call "corrections"
    for _, name in ipairs { "datagrams_in", "datagrams_out", "bytes_in", "bytes_out", "samples" } do
      status[name] = (status[name] or 0) + traffic[name]
    end
  end
  io.stdout:write(json.encode(status), "\n"):flush()
end

--- Takes a line of standard input. Every bot types it, unless it is /quit or /status.
---@param self mw.Bots
---@param line string
local function type_line(self, line)
  if text.trim(line) == "/quit" then return loop.stop(self.counts.errors + self.counts.closed > 0 and 1 or 0) end
  if text.trim(line) == "/status" then return print_status(self) end
  for _, node in ipairs(self.nodes) do
    node:call("line", line)
  end
end

--- Counts a bot that has joined or failed to. Standard input is read only after the last one, so that a script's lines
--- and its exit code apply to all the bots.
---@param self mw.Bots
local function end_attempt(self)
  self.counts.attempts_ended = self.counts.attempts_ended + 1
  if self.counts.attempts_ended < self.wanted or loop.is_stopping() then return end
  input.read_stdin(function(line) type_line(self, line) end)
end

--- Starts one more bot, if any is wanted. Each that joins starts the next.
---@param self mw.Bots
local function add_bot(self)
  if #self.nodes == self.wanted or loop.is_stopping() then return end
  local node, name, is_joining, counts = core.node(), self.flags.name .. #self.nodes + 1, true, self.counts
  table.insert(self.nodes, node)
  local joining = options.for_node("bots", options.from_flags("bots", self.flags))
  joining.name, joining.any_name = name, true
  joining.password = joining.password or os.getenv "MOONWIRE_PASSWORD"
  node:call("join", invite.apply(self.flags.target, joining))
  loop.add(node, function(notice)
    if notice.type == "print" then
      io.stdout:write(name, ": ", text.clean_lines(notice.text), "\n"):flush()
    elseif notice.type == "log" then
      counts.errors = counts.errors + (notice.fault and 1 or 0)
      log_once(self, notice.level, notice.text, notice.mod)
    elseif notice.type == "ready" then
      is_joining, counts.ready = false, counts.ready + 1
      if counts.ready == self.wanted then log_once(self, "info", ("all %d bots have joined"):format(counts.ready)) end
      end_attempt(self)
      add_bot(self)
    elseif notice.type == "closed" and notice.reason ~= "quit" then
      counts.closed = counts.closed + 1
      log_once(self, "error", notice.text)
      if is_joining then self.wanted = #self.nodes end -- those not yet started would be refused too
      if counts.closed == #self.nodes then loop.stop(notice.reason == "stopped" and 0 or 1) end
      if is_joining then end_attempt(self) end
    end
  end)
end

---@param flags table the command line
---@return integer exit_code
return function(flags)
  local counts = { attempts_ended = 0, ready = 0, closed = 0, errors = 0, logged = 0 }
  local self = { flags = flags, wanted = flags.count, nodes = {}, counts = counts, logged = {} }
  for _ = 1, HANDSHAKES_AT_ONCE do
    add_bot(self)
  end
  return loop.run()
end
