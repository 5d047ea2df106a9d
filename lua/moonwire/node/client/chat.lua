--- The lines that a player types: a client half's own commands run here, and all the rest go to the server.
local Commands = require "moonwire.node.mods.commands"
local mute_commands = require "moonwire.node.client.mute_commands"
local phrase = require "moonwire.shared.phrase"
local roster = require "moonwire.sys.roster"
local token_bucket = require "moonwire.node.base.token_bucket"
local wording = require "moonwire.shared.denial_wording"

local MAX_HELD_LINES = 1000

--- A host that hands the game over leaves the last lines unread, so this many are kept to be sent again. The rate below
--- lets fewer through in the time that a handover can take.
local KEPT_LINES = 256

--- These are below the server's limits, so that a long paste is slowed down here and not dropped there.
local LINES_PER_S, LINE_BURST = 8, 30

---@class mw.ClientChat
---@field commands mw.Commands
---@field outbox mw.Outbox
---@field running mw.Running
---@field translator mw.Translator
---@field uplink mw.Uplink
---@field voice mw.ClientVoice
---@field held_lines string[] typed before `ready`, or faster than the server takes them
---@field sent_lines table<integer, string> the last ones, by their number on this connection
---@field sent_count integer
---@field read_count integer? how many of them the host ran, if it has said so
---@field server_has_say boolean? a mod on the server defines /say
---@field server_commands table<string, boolean> whether a mod on the server defines /mute, and /unmute
---@field may_send fun(): boolean
local ClientChat = {}
ClientChat.__index = ClientChat

---@param client mw.Client
---@return mw.ClientChat
function ClientChat.new(client)
  return setmetatable({
    commands = client.commands,
    outbox = client.outbox,
    running = client.running,
    translator = client.translator,
    uplink = client.uplink,
    voice = client.voice,
    server_commands = {},
    held_lines = {},
    sent_lines = {},
    sent_count = 0,
    may_send = token_bucket(LINES_PER_S, LINE_BURST),
  }, ClientChat)
end

--- Shows the player a line.
---@param message mw.Text
---@param style string?
function ClientChat:show(message, style)
  self.outbox:push { type = "chat", text = self.translator:show(message), style = style }
end

--- Whether a line without a slash goes anywhere: some mod, here or on the server, defines /say.
---@return boolean
function ClientChat:is_available() return self.server_has_say or self.commands:collect().say ~= nil end

--- Queues a line that the player typed.
---@param line string
function ClientChat:submit(line)
  if not line:find "%S" then return end
  if #line > Commands.MAX_LINE_BYTES or not utf8.len(line) then
    return self:show(phrase.built_in("line_too_long", { count = Commands.MAX_LINE_BYTES }), "red")
  end
  if self.uplink.phase == "closed" then return self:show(wording "offline", "red") end
  if #self.held_lines >= MAX_HELD_LINES then return self:show(phrase.built_in "line_backlog", "red") end
  self.held_lines[#self.held_lines + 1] = line
end

--- Runs /mute or /unmute. If a mod has the same command, a line that makes no sense here is left for it to answer.
---@param self mw.ClientChat
---@param name "mute"|"unmute"
---@param rest string
---@return boolean is_shared a mod has it too
local function run_mute_command(self, name, rest)
  local is_shared = self.server_commands[name] or self.commands:collect()[name] ~= nil
  local ok, answer = mute_commands.run(self.voice, name, rest)
  if ok or not is_shared then self:show(answer, ok and "dim" or "red") end
  return is_shared
end

---@param self mw.ClientChat
---@param line string
local function run_line(self, line)
  local name, rest = self.commands:split(line)
  if mute_commands.HELP[name] and not run_mute_command(self, name, rest) then return end
  if self.commands:run(name, roster.player(self.running.me), rest) then return end
  for _, help in
    ipairs(name == "help" and self.commands:help(function() return true end, self.translator.language) or {})
  do
    self:show(help, "dim")
  end
  if name == "help" and self.voice.has_heard then
    self:show(mute_commands.HELP.mute, "dim")
    self:show(mute_commands.HELP.unmute, "dim")
  end
  self.uplink:send("line", line)
  self.sent_count = self.sent_count + 1
  self.sent_lines[self.sent_count], self.sent_lines[self.sent_count - KEPT_LINES] = line, nil
end

--- The connection is lost. The lines that its host is known not to have read wait for the next host.
function ClientChat:cut_off()
  local last_read = math.max(self.read_count or self.sent_count, self.sent_count - KEPT_LINES, 0)
  for number = self.sent_count, last_read + 1, -1 do
    table.insert(self.held_lines, 1, self.sent_lines[number])
  end
  self.sent_lines, self.sent_count, self.read_count = {}, 0, nil
end

--- Runs the queued lines, as far as the rate allows.
---@return boolean idle there were none
function ClientChat:flush()
  local idle = not self.held_lines[1]
  while self.uplink:is_ready() and self.held_lines[1] and self.may_send() do
    run_line(self, table.remove(self.held_lines, 1))
  end
  return idle
end

return ClientChat
