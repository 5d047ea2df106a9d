--- Carries messages of any size from a host to its standby, in compressed pieces that leave as the link has room.
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local zstd = require "moonwire.sys.zstd"

local PIECE_BYTES, SMALLEST_COMPRESSED, WINDOW_BYTES = 32 * 1024, 256, 512 * 1024

---@class mw.Pipe
---@field peer integer
---@field queue string[] the messages that have not all left
---@field offset integer into the first of them
---@field is_urgent boolean? the game is frozen, so compressing may take as long as the link needs to fill
local Pipe = { MAX_BYTES = 64 * 1024 * 1024 }
Pipe.__index = Pipe

---@param peer integer
---@return mw.Pipe
function Pipe.new(peer) return setmetatable({ peer = peer, queue = {}, offset = 0 }, Pipe) end

---@param message string
function Pipe:push(message) table.insert(self.queue, message) end

--- Sends what the link has room for, up to a window's worth of work.
---@return integer room what is left of that, in bytes
function Pipe:pump()
  local room = WINDOW_BYTES - (select(2, connection.standby_facts(self.peer)) or WINDOW_BYTES)
  while self.queue[1] and room > 0 do
    local piece = self.queue[1]:sub(self.offset + 1, self.offset + PIECE_BYTES)
    self.offset = self.offset + #piece
    local is_last, frame = self.offset == #self.queue[1], #piece >= SMALLEST_COMPRESSED and zstd.compress(piece)
    control.send_now(self.peer, "piece", frame or piece, frame and true or false, is_last)
    room = room - #(self.is_urgent and frame or piece)
    if is_last then
      table.remove(self.queue, 1)
      self.offset = 0
    end
  end
  return room
end

--- Makes the standby's end: a function that takes the arguments of `piece`, and returns each message once it is whole.
---@return fun(data: any, is_compressed: any, is_last: any): string?
function Pipe.receiver()
  local pieces, size = {}, 0
  return function(data, is_compressed, is_last)
    control.require(type(data) == "string", "a malformed piece")
    local piece = not is_compressed and data or zstd.decompress(data, PIECE_BYTES)
    control.require(piece and piece ~= "" and size + #piece <= Pipe.MAX_BYTES, "a malformed piece")
    control.require(is_last or #piece == PIECE_BYTES, "a malformed piece")
    pieces[#pieces + 1], size = piece, size + #piece
    if not is_last then return nil end
    local message = table.concat(pieces)
    pieces, size = {}, 0
    return message
  end
end

return Pipe
