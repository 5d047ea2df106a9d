--- Keeps the large assets of the builds that the database records, such as one that a mod was rolled back to, in the
--- database too. That makes the database, and so each backup, complete without the folder of assets.
---
--- A package only names those assets. A chore copies them into the table `assets` afterwards, a row at a time, and
--- erases those that no record names any more.
local db = require "moonwire.sys.db"
local index = require "moonwire.node.mods.index"
local package = require "moonwire.node.mods.package"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

--- Each record that names assets has a fact, whose name starts with this and whose value is an index of them.
local FACT_PREFIX = "assets of "

local ROW_BYTES = 128 * 1024

---@class mw.SavedBuilds
---@field blobs mw.Blobs
---@field chores mw.Chores
---@field outbox mw.Outbox
---@field saving mw.Saving
---@field is_due boolean? the table may differ from what the records name
---@field chore mw.Chore? the last that was begun
local SavedBuilds = {}
SavedBuilds.__index = SavedBuilds

---@param server mw.Server
---@return mw.SavedBuilds
function SavedBuilds.new(server)
  local self = { blobs = server.blobs, chores = server.chores, outbox = server.outbox, saving = server.saving }
  return setmetatable(self, SavedBuilds)
end

--- Returns the package for a record, which the caller must write, and arranges for its assets to follow.
---@param record string names the record
---@param found mw.Snapshot? nil if the record is being removed
---@return string? package
function SavedBuilds:pack(record, found)
  local packed, named = nil, {}
  if found then
    packed, named = package.pack(found, self.blobs)
  end
  sql.set_fact(FACT_PREFIX .. record, next(named) and index.encode(named) or nil)
  self.is_due = true
  return packed
end

--- Copies an asset from the database into the store.
---@param self mw.SavedBuilds
---@param hash string
---@param size integer
---@return mw.Blob? blob nil unless the database has all of it
local function extract(self, hash, size)
  local writer <close> = self.blobs:writer()
  for start = 0, size - 1, ROW_BYTES do
    local data = sql.value("SELECT data FROM assets WHERE hash = ? AND start = ?", hash, start)
    if not data then return nil end
    writer:write(data)
  end
  return writer.hasher() == hash and self.blobs:finish(writer) or nil
end

--- Reads a record's package. Raises if it is damaged, or if an asset is in neither the store nor the database.
---@param name string the mod's
---@param packed string
---@param substitute (fun(hash: string, size: integer): mw.Blob)? is asked for such an asset instead
---@return mw.Snapshot
function SavedBuilds:unpack(name, packed, substitute)
  self.is_due = true -- the server may have been killed before it had copied them all
  local function fetch(hash, size) return extract(self, hash, size) or substitute and substitute(hash, size) end
  return package.unpack(name, packed, self.blobs, fetch)
end

---@return table<string, integer> sizes of the assets that the records name, by hash
local function list_named()
  local sizes, query = {}, "SELECT name FROM facts WHERE name > ? AND name < ?"
  for _, row in ipairs(db.read(query, FACT_PREFIX, FACT_PREFIX .. "~")) do
    for _, entry in pairs(index.decode(row[1], sql.fact(row[1]))) do
      sizes[entry.hash] = entry.size
    end
  end
  return sizes
end

--- Adds the rows that an asset lacks. They are written in order, so an interrupted copy continues after its last row.
---@param self mw.SavedBuilds
---@param hash string
---@param size integer
---@param pause fun()
---@return boolean is_whole
local function insert(self, hash, size, pause)
  local last = sql.value("SELECT start FROM assets WHERE hash = ? ORDER BY start DESC LIMIT 1", hash)
  for start = last and last + ROW_BYTES or 0, size - 1, ROW_BYTES do
    local blob = self.blobs.by_hash[hash]
    local data = blob and self.blobs:read(blob, start, math.min(ROW_BYTES, size - start))
    if not data then return false end
    sql.put("assets", hash, start, { data })
    pause()
  end
  return true
end

--- Brings the table `assets` up to date with the records, even if they change meanwhile. Call it from a chore.
---@param pause fun()
---@return string? missing the hash of an asset that the server no longer has
function SavedBuilds:update(pause)
  local missing
  repeat
    self.is_due, missing = false, nil
    local sizes = list_named()
    for _, row in ipairs(db.read "SELECT hash, start FROM assets ORDER BY hash, start DESC") do
      if not sizes[row[1]] then
        db.write("DELETE FROM assets WHERE hash = ? AND start = ?", row[1], row[2])
        pause()
      end
    end
    for _, hash in ipairs(text.sorted_keys(sizes)) do
      if not insert(self, hash, sizes[hash], pause) then missing = hash end
    end
  until not self.is_due
  return missing
end

--- Begins the chore, if it is due. A database in memory gets the assets only when it is backed up.
function SavedBuilds:tick()
  if not self.is_due or not self.saving.file or self.saving.failure then return end
  if self.chore and not self.chore.has_ended then return end
  self.chore = self.chores:add("other", function(pause) self:update(pause) end, function(problem)
    if problem then self.outbox:log("error", nil, "cannot copy a build's assets into the database: " .. problem) end
  end)
end

return SavedBuilds
