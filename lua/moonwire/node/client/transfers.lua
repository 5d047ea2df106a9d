--- The files that a client is downloading. It asks for them in batches, and the server answers in the same order.
local Blobs = require "moonwire.node.mods.blobs"
local chunk = require "moonwire.node.base.chunk"

---@class mw.Transfer
---@field hash string
---@field size integer
---@field base mw.Blob? an earlier version, in memory
---@field writer mw.BlobWriter
---@field may_restart boolean it continues an unfinished file, which may turn out to be damaged
---@field blob mw.Blob? once it is whole and verified
---@field problem string? why it failed

---@class mw.Transfers
---@field blobs mw.Blobs
---@field uplink mw.Uplink
---@field by_hash table<string, mw.Transfer> those that have not ended
---@field unsent mw.Transfer[]
---@field sent mw.Transfer[] the next chunk belongs to the first
local Transfers = {}
Transfers.__index = Transfers

---@param client mw.Client
---@return mw.Transfers
function Transfers.new(client)
  local self = { blobs = client.cache.blobs, uplink = client.uplink, by_hash = {}, unsent = {}, sent = {} }
  return setmetatable(self, Transfers)
end

--- Queues a file, unless it is on its way. If part of it is in the cache, only the rest is asked for.
---@param hash string
---@param size integer
---@param base mw.Blob?
---@param is_asset boolean
---@return mw.Transfer
function Transfers:start(hash, size, base, is_asset)
  if self.by_hash[hash] then return self.by_hash[hash] end
  local writer = self.blobs:writer(hash, not is_asset or size <= Blobs.SMALL_BYTES)
  writer:resume(size)
  if self.by_hash[hash] then -- another mod has asked for it meanwhile
    writer:close()
    return self.by_hash[hash]
  end
  self.by_hash[hash] = { hash = hash, size = size, base = base, writer = writer, may_restart = writer.size > 0 }
  table.insert(self.unsent, self.by_hash[hash])
  return self.by_hash[hash]
end

--- Sends the next requests, once half of those that may wait have been answered.
function Transfers:send()
  if not self.unsent[1] or #self.sent > chunk.MAX_REQUESTS // 2 then return end
  local requests = {}
  while self.unsent[1] and #self.sent < chunk.MAX_REQUESTS do
    local transfer = table.remove(self.unsent, 1)
    requests[#requests + 1] = { transfer.hash, transfer.writer.size, transfer.base and transfer.base.hash }
    self.sent[#self.sent + 1] = transfer
  end
  self.uplink:send("fetch", requests)
end

--- Drops the files that are no longer needed and have not been asked for. The server itself ends those that have.
---@param needed table<string, any> by hash
function Transfers:retain(needed)
  local kept = {}
  for _, transfer in ipairs(self.unsent) do
    if needed[transfer.hash] then
      kept[#kept + 1] = transfer
    else
      transfer.writer:close()
      self.by_hash[transfer.hash] = nil
    end
  end
  self.unsent = kept
end

--- Verifies a file that has all come. If it was resumed and does not match its hash, it is fetched afresh.
---@param self mw.Transfers
---@param transfer mw.Transfer
local function finish(self, transfer)
  local writer = transfer.writer
  if writer.size == transfer.size and writer.hasher() == transfer.hash then
    transfer.blob = self.blobs:finish(writer)
    return
  end
  writer:discard()
  if not transfer.may_restart then error("the download does not match its hash", 0) end
  transfer.writer, transfer.may_restart = self.blobs:writer(transfer.hash), false
  table.insert(self.unsent, transfer)
end

---@param self mw.Transfers
---@param transfer mw.Transfer
---@param data string
---@param is_last boolean
local function write(self, transfer, data, is_last)
  if transfer.writer.size + #data > transfer.size then error("the download is longer than its index says", 0) end
  transfer.writer:write(data)
  if is_last then finish(self, transfer) end
end

--- Takes a chunk from the download channel. One that nothing was asked for is ignored, and so is the rest of a file
--- that has failed.
---@param bytes string
function Transfers:receive(bytes)
  local transfer = self.sent[1]
  if not transfer then return end
  local data, is_last, problem = chunk.decode(bytes, transfer.base and transfer.base.data)
  if is_last then table.remove(self.sent, 1) end
  if transfer.problem then return end
  if data then problem = select(2, pcall(write, self, transfer, data, is_last)) end
  transfer.problem = problem
  if problem then transfer.writer:close() end
  if problem or transfer.blob then self.by_hash[transfer.hash] = nil end
end

return Transfers
