--- The files that a client is downloading. It asks for them in batches, and the server answers in the same order.
--- Code goes before assets, because a build can run without them. An asset that a script reads counts as code.
local Blobs = require "moonwire.node.mods.blobs"
local chunk = require "moonwire.node.base.chunk"

--- If more than this of assets has been asked for when code is wanted, those requests are cancelled and made again.
local MAX_BYTES_BEFORE_CODE = 64 * 1024

---@class mw.Transfer
---@field hash string
---@field size integer
---@field is_asset boolean
---@field is_cancelled boolean? its request has been taken back, and has not ended yet
---@field base mw.Blob? an earlier version, in memory
---@field writer mw.BlobWriter
---@field may_restart boolean it continues an unfinished file, which may turn out to be damaged
---@field blob mw.Blob? once it is whole and verified
---@field problem string? why it failed

---@class mw.Transfers
---@field blobs mw.Blobs
---@field uplink mw.Uplink
---@field by_hash table<string, mw.Transfer> those that have not ended
---@field unsent mw.Transfer[] the code first
---@field sent mw.Transfer[] the next chunk belongs to the first
local Transfers = {}
Transfers.__index = Transfers

---@param client mw.Client
---@return mw.Transfers
function Transfers.new(client)
  local self = { blobs = client.cache.blobs, uplink = client.uplink, by_hash = {}, unsent = {}, sent = {} }
  return setmetatable(self, Transfers)
end

---@param self mw.Transfers
---@param transfer mw.Transfer
local function enqueue(self, transfer)
  local place = #self.unsent + 1
  while not transfer.is_asset and place > 1 and self.unsent[place - 1].is_asset do
    place = place - 1
  end
  table.insert(self.unsent, place, transfer)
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
  local transfer = { hash = hash, size = size, is_asset = is_asset, base = base, writer = writer }
  self.by_hash[hash], transfer.may_restart = transfer, writer.size > 0
  enqueue(self, transfer)
  return transfer
end

--- Takes back the requests that have been sent, if they would keep code waiting.
---@param self mw.Transfers
---@param ahead integer how many of them are ahead of that code
local function make_way(self, ahead)
  local bytes = 0
  for place = 1, ahead do
    local transfer = self.sent[place]
    if transfer.is_asset and not transfer.is_cancelled then bytes = bytes + transfer.size - transfer.writer.size end
  end
  if bytes <= MAX_BYTES_BEFORE_CODE then return end
  for _, transfer in ipairs(self.sent) do
    transfer.is_cancelled = true
  end
  self.uplink:send "cancel"
end

--- Lets these assets count as code from now on, so that they go before the others.
---@param urgent mw.Transfer[]
function Transfers:promote(urgent)
  for _, transfer in ipairs(urgent) do
    transfer.is_asset = false
  end
  local unsent, ahead = self.unsent, 0
  self.unsent = {}
  for _, transfer in ipairs(unsent) do
    enqueue(self, transfer)
  end
  for place, transfer in ipairs(self.sent) do
    if not transfer.is_asset and not transfer.is_cancelled then ahead = place - 1 end
  end
  make_way(self, ahead)
end

--- Sends the next requests, once half of those that may wait have been answered. Assets wait until the cancelled
--- requests have ended, since some of those may be for code.
function Transfers:send()
  if self.unsent[1] and not self.unsent[1].is_asset then make_way(self, #self.sent) end
  if not self.unsent[1] or #self.sent > chunk.MAX_REQUESTS // 2 then return end
  local requests, only_code = {}, self.sent[1] and self.sent[1].is_cancelled
  while self.unsent[1] and #self.sent < chunk.MAX_REQUESTS and not (only_code and self.unsent[1].is_asset) do
    local transfer = table.remove(self.unsent, 1)
    requests[#requests + 1] = { transfer.hash, transfer.writer.size, transfer.base and transfer.base.hash }
    self.sent[#self.sent + 1] = transfer
  end
  if requests[1] then self.uplink:send("fetch", requests) end
end

--- Queues again the files that a connection which is gone was asked for. Each goes on from where it had got to.
function Transfers:ask_again()
  for _, transfer in ipairs(self.sent) do
    transfer.is_cancelled = nil
    if not transfer.problem then enqueue(self, transfer) end
  end
  self.sent = {}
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
  enqueue(self, transfer)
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
  local is_put_off = transfer.is_cancelled and bytes == chunk.UNAVAILABLE
  if is_last then table.remove(self.sent, 1).is_cancelled = nil end
  if transfer.problem then return end
  if is_put_off then return enqueue(self, transfer) end
  if data then problem = select(2, pcall(write, self, transfer, data, is_last)) end
  transfer.problem = problem
  if problem then transfer.writer:close() end
  if problem or transfer.blob then self.by_hash[transfer.hash] = nil end
end

return Transfers
