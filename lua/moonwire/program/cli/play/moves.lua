--- Follows a server that moves its player to another server of its fleet. A second node joins the destination in the
--- background, and takes the screen only when the first server closes the connection.
local Backoff = require "moonwire.shared.backoff"
local invite = require "moonwire.shared.invite"
local loop = require "moonwire.program.base.loop"
local words = require "moonwire.program.base.words"

local GOODBYE_MS, MAX_HELD_NOTICES = 1000, 2000

---@class mw.PlayerMove
---@field target mw.Target
---@field name string the destination's
---@field node mw.CoreNode? the one that joins there
---@field held mw.Notice[]? that node's notices; nil once it has the screen
---@field is_ready boolean? the destination has let the player in

---@class mw.PlayerMoves
---@field guest mw.Guest
---@field current mw.PlayerMove?
local Moves = {}
Moves.__index = Moves

---@param guest mw.Guest
---@return mw.PlayerMoves
function Moves.new(guest) return setmetatable({ guest = guest }, Moves) end

--- Disconnects a node, and closes it once it has had time to tell its server.
---@param node mw.CoreNode
local function disconnect(node)
  node:call "stop"
  loop.after(GOODBYE_MS, function() loop.remove(node) end)
end

--- Takes a notice from the destination's node. If joining there fails, the first server is told that the player stays.
---@param self mw.PlayerMoves
---@param move mw.PlayerMove
---@param notice mw.Notice
local function receive(self, move, notice)
  local session = self.guest.session
  if not move.held then return session.node == move.node and self.guest:receive(notice) end
  if #move.held < MAX_HELD_NOTICES or notice.type == "ready" or notice.type == "closed" then
    table.insert(move.held, notice)
  end
  move.is_ready = move.is_ready or notice.type == "ready"
  if notice.type == "closed" and self.current == move then session.node:call("stay", notice.text) end
end

---@param self mw.PlayerMoves
---@param notice mw.Notice of the type "move"
local function begin(self, notice)
  local move = { target = assert(invite.read(notice.address)), name = notice.name, held = {} }
  self.current = move
  local ok, node = pcall(self.guest.connect, self.guest, move.target)
  if not ok then return self.guest.session.node:call("stay", tostring(node)) end
  move.node = node
  loop.add(node, function(other) receive(self, move, other) end)
end

---@param self mw.PlayerMoves
---@param move mw.PlayerMove
local function complete(self, move)
  local guest, held = self.guest, assert(move.held)
  disconnect(guest.session.node)
  guest.session.node, move.held, self.current = assert(move.node), nil, nil
  guest:change_server(move.target)
  guest:say(words.say("moved", { name = move.name }))
  for _, notice in ipairs(held) do
    guest:receive(notice)
  end
end

---@param notice mw.Notice from the node on the screen
---@return boolean handled it began or completed a move, and is not for the player to see
function Moves:handle(notice)
  local move, is_closed = self.current, notice.type == "closed"
  if is_closed and move and move.node and Backoff.completes_move(notice.reason, move.is_ready) then
    complete(self, move)
    return true
  end
  if move and (is_closed or notice.type == "move" or notice.type == "stay") then
    if move.node then disconnect(move.node) end
    self.current = nil
  end
  if notice.type ~= "move" or loop.is_stopping() then return false end
  begin(self, notice)
  return true
end

return Moves
