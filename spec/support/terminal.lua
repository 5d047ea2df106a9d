--- The terminal client in a tmux server of the spec's own.
local process = require "spec.support.process"

local Terminal = {}
Terminal.__index = Terminal

function Terminal:tmux(command, ...)
  local child = self.scene:spawn("tmux", { "-u", "-f", "/dev/null", "-S", self.socket, command, ... })
  assert(child:wait() == 0, child.err)
  return child.out
end

local opened = 0

--- Runs any program in a new tmux server. Each gets a new socket, since an earlier server may still be exiting.
function Terminal.run(scene, name, ...)
  opened = opened + 1
  local self = setmetatable({ scene = scene, socket = ("%s-%d.tmux"):format(name, opened) }, Terminal)
  self:tmux("new-session", "-d", "-x", "100", "-y", "30", ...)
  return self
end

function Terminal.open(scene, name, ...) return Terminal.run(scene, name, process.binary, scene:arguments(...)) end

--- The text on the screen, with escape sequences for its colours if `coloured`.
function Terminal:screen(coloured) return self:tmux("capture-pane", coloured and "-pe" or "-p") end

function Terminal:expect(pattern, coloured)
  return process.wait_for(
    function() return ("%q on:\n%s"):format(pattern, self:screen()) end,
    function() return self:screen(coloured):match(pattern) end
  )
end

function Terminal:keys(...) self:tmux("send-keys", ...) end

--- The line and column, counted from 1, that first show this text.
function Terminal:line_of(text)
  local screen = self:screen()
  local before = screen:sub(1, assert(screen:find(text, 1, true)) - 1)
  return select(2, before:gsub("\n", "")) + 1, utf8.len(before:match "[^\n]*$") + 1
end

--- Presses on one line, moves through the others, and lets go on the last.
function Terminal:drag(lines, column)
  column = column or 8
  local reports = { ("\27[<0;%d;%dM"):format(column, lines[1]) }
  for index = 2, #lines do
    reports[index] = ("\27[<32;%d;%dM"):format(column, lines[index])
  end
  self:keys("-l", table.concat(reports) .. ("\27[<0;%d;%dm"):format(column, lines[#lines]))
end

function Terminal:click(text)
  local line, column = self:line_of(text)
  self:drag({ line }, column)
end

function Terminal:close() self:tmux "kill-server" end

return Terminal
