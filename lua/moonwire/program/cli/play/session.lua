--- A person's time in a game: the client node that they see, and the front end that shows it to them.
--- `host` has one node throughout. For `join`, guest.lua replaces the node after a reconnection or a move.
local Voice = require "moonwire.program.cli.play.voice"
local core = require "moonwire.core"
local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local options = require "moonwire.shared.options"
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"
local uv = require "luv"
local words = require "moonwire.program.base.words"

---@class mw.FrontEnd the terminal, or plain lines on standard input and output
---@field notice fun(notice: mw.Notice)
---@field close fun()

---@class mw.PlaySession
---@field flags table the command line
---@field node mw.CoreNode the one on the screen
---@field title string says where the player is
---@field operator mw.Operator? for `host`: it runs the lines that start with "/ctl"
---@field voice mw.SessionVoice
---@field front_end mw.FrontEnd? once `run` has opened it
---@field early_notices mw.Notice[] those that came before that
---@field closed mw.Notice? why the connection ended, if the player should be told at exit
local Session = {}
Session.__index = Session

--- Raises unless there is a terminal, or none is needed.
---@param flags table
function Session.require_terminal(flags)
  if not flags.headless then system.require_linux("the terminal screen", "add --headless, or play in LÖVE") end
  if flags.headless or (uv.guess_handle(0) == "tty" and uv.guess_handle(1) == "tty") then return end
  error("this is not a terminal; add --headless to play without a screen", 0)
end

--- Starts a client node with the player's options from the command line.
---@param flags table
---@param more table further options of the node. Only these can give it a password or a folder of mods
---@return mw.CoreNode
---@return string key the player's
function Session.start_node(flags, more)
  local joining = options.for_node("join", options.from_flags("join", flags))
  joining.name, joining.any_name = flags.name or system.user_name() or "Player", not flags.name
  joining.language, joining.password, joining.dir = words.language, nil, nil
  for key, value in pairs(more) do
    joining[key] = value
  end
  local node = core.node()
  return node, node:call("join", joining).key
end

---@param flags table
---@param node mw.CoreNode
---@param title string
---@return mw.PlaySession
function Session.new(flags, node, title)
  local self = setmetatable({ flags = flags, node = node, title = title, early_notices = {} }, Session)
  self.voice = Voice.new(self)
  return self
end

--- Passes a notice to the front end. The notice "closed" also ends the session.
---@param notice mw.Notice
function Session:show(notice)
  self.voice:notice(notice)
  if notice.type == "closed" then
    local is_expected = notice.reason == "quit" or notice.reason == "stopped"
    local needs_no_message = notice.reason == "quit" or (is_expected and self.flags.command == "host")
    self.closed = not needs_no_message and notice or nil
    loop.stop(is_expected and 0 or 1)
  end
  if (notice.type == "standby" or notice.type == "migrated") and notice.text then
    notice = { type = "link", text = notice.text }
  end
  if self.front_end then return self.front_end.notice(notice) end
  table.insert(self.early_notices, notice)
end

---@param self mw.PlaySession
---@param command string[]
local function run_ctl(self, command)
  self.operator:run(command, "the host", function(answer)
    for line in table.concat({ answer.text, table.unpack(answer.data.remarks or {}) }, "\n"):gmatch "[^\n]+" do
      self:show { type = "chat", text = line, style = answer.ok and "dim" or "red" }
    end
  end)
end

--- Takes a line that the player typed.
---@param line string
function Session:type_line(line)
  if text.trim(line) == "/quit" then return loop.stop(0) end
  local first, rest = text.first_word(line)
  if self.operator and first == "/ctl" then return run_ctl(self, self.operator.server.node:call("split_ctl", rest)) end
  self.node:call("line", line)
end

--- Opens the front end, and runs the loop until the session ends.
---@return integer exit_code
function Session:run()
  local module = self.flags.headless and "moonwire.program.cli.play.headless" or "moonwire.program.terminal"
  words.session = self
  local front_end = require(module)(self)
  self.front_end = front_end
  for _, notice in ipairs(self.early_notices) do
    front_end.notice(notice)
  end
  local ok, result = pcall(loop.run, function() self.voice:update() end)
  self.voice:close()
  front_end.close()
  words.session = nil
  if not ok then error(result, 0) end
  return result
end

--- Tells the player why the connection ended, now that the terminal is theirs again.
function Session:report_end()
  if self.closed then log.fatal(self.closed.text) end
end

return Session
