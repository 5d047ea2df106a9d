--- Serves client halves on the download channel, after each tick's live traffic and within a budget of bytes.
--- A chunk is the package's hash, its offset in four little-endian bytes, and the data.
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"

--- ENet has one send window for all channels, so a download must not fill it, or live traffic would have to wait.
local BYTES_IN_FLIGHT, BYTES_PER_TICK = 40 * 1024, 256 * 1024

---@class mw.Download
---@field session mw.Session
---@field mod string
---@field hash string
---@field sent integer

---@class mw.Downloads
---@field running mw.Running
---@field queue mw.Download[] served in turn
---@field active table<mw.Session, table<string, mw.Download>> by hash
local Downloads = {}
Downloads.__index = Downloads

---@param server mw.Server
---@return mw.Downloads
function Downloads.new(server) return setmetatable({ running = server.running, queue = {}, active = {} }, Downloads) end

--- Handles `fetch`. A request for a build that is no longer current is ignored, since the newer offer is on its way.
---@param session mw.Session
---@param hash any
function Downloads:request(session, hash)
  control.require(control.is_text(hash, 64), "a malformed fetch")
  for _, mod in ipairs(self.running.list) do
    if mod.snapshot.client_hash == hash then
      self.active[session] = self.active[session] or {}
      local download = self.active[session][hash]
      if not download then
        download = { session = session, mod = mod.name, hash = hash, sent = 0 }
        self.active[session][hash], self.queue[#self.queue + 1] = download, download
      end
      download.sent = 0
    end
  end
end

---@param session mw.Session
---@return boolean
function Downloads:is_active(session) return self.active[session] ~= nil end

--- Sends the next chunk of a download, if its connection has room.
---@param self mw.Downloads
---@param download mw.Download
---@return integer bytes sent now
---@return boolean done
local function advance(self, download)
  local session, snapshot = download.session, (self.running.by_name[download.mod] or {}).snapshot
  if session.account.session ~= session or not snapshot or snapshot.client_hash ~= download.hash then return 0, true end
  local _, _, in_flight = connection.facts(session.peer)
  local data = snapshot.package:sub(download.sent + 1, download.sent + math.max(0, BYTES_IN_FLIGHT - in_flight))
  if #data > 0 then connection.download(session.peer, ("<c64I4"):pack(download.hash, download.sent) .. data) end
  download.sent = download.sent + #data
  return #data, download.sent == #snapshot.package
end

--- Sends this tick's chunks. The downloads that got nothing go first next time.
function Downloads:pump()
  if not self.queue[1] then return end
  local budget, passed_over, served = BYTES_PER_TICK, {}, {}
  for _, download in ipairs(self.queue) do
    local bytes, done = 0, false
    if budget > 0 then
      bytes, done = advance(self, download)
    end
    budget = budget - bytes
    if done then
      local of_session = self.active[download.session]
      of_session[download.hash] = nil
      self.active[download.session] = next(of_session) and of_session
    else
      table.insert(bytes > 0 and served or passed_over, download)
    end
  end
  self.queue = table.move(served, 1, #served, #passed_over + 1, passed_over)
end

return Downloads
