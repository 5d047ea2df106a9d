--- Serves client halves on the download channel, after each tick's live traffic and within budgets.
--- A chunk is the package's hash, its offset in four little-endian bytes, and the data.
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.control"
local running = require "moonwire.node.mods.running"

--- ENet has one send window for all channels, so what waits here must leave room for live traffic.
local BYTES_IN_FLIGHT, BYTES_PER_TICK = 40 * 1024, 256 * 1024

local downloads = {}

---@class mw.Download
---@field session mw.Session
---@field mod string
---@field hash string
---@field sent integer

local queue = {} ---@type mw.Download[] served in turn
local active = {} ---@type table<mw.Session, table<string, mw.Download>>

--- A request for a build that is no longer current is ignored: the newer offer is on its way.
---@param session mw.Session
---@param hash any
function downloads.request(session, hash)
  control.require(control.is_text(hash, 64), "a malformed fetch")
  for _, mod in ipairs(running.list) do
    if mod.snapshot.client_hash == hash then
      active[session] = active[session] or {}
      local download = active[session][hash]
      if not download then
        download = { session = session, mod = mod.name, hash = hash, sent = 0 }
        active[session][hash], queue[#queue + 1] = download, download
      end
      download.sent = 0
    end
  end
end

---@param session mw.Session
---@return boolean
function downloads.is_active(session) return active[session] ~= nil end

---@param download mw.Download
---@return integer bytes sent now
---@return boolean done
local function advance(download)
  local session, snapshot = download.session, (running.by_name[download.mod] or {}).snapshot
  if session.account.session ~= session or not snapshot or snapshot.client_hash ~= download.hash then return 0, true end
  local _, _, in_flight = connection.facts(session.peer)
  local data = snapshot.package:sub(download.sent + 1, download.sent + math.max(0, BYTES_IN_FLIGHT - in_flight))
  if #data > 0 then connection.download(session.peer, ("<c64I4"):pack(download.hash, download.sent) .. data) end
  download.sent = download.sent + #data
  return #data, download.sent == #snapshot.package
end

function downloads.pump()
  if not queue[1] then return end
  local budget, passed_over, served = BYTES_PER_TICK, {}, {}
  for _, download in ipairs(queue) do
    local bytes, done = 0, false
    if budget > 0 then
      bytes, done = advance(download)
    end
    budget = budget - bytes
    if done then
      local of_session = active[download.session]
      of_session[download.hash] = nil
      active[download.session] = next(of_session) and of_session
    else
      table.insert(bytes > 0 and served or passed_over, download)
    end
  end
  queue = table.move(served, 1, #served, #passed_over + 1, passed_over)
end

return downloads
