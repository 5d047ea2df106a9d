---@meta moonwire.sys.db
--- The node's SQLite database. Only the trusted VM has it.
local db = {}

--- Closes the database, and opens this one.
---@param path string?
---@param copy_of string?
---@param is_exclusive boolean? keeps other processes out, and allows `disk.start_writer`
function db.open(path, copy_of, is_exclusive) end

--- From now on, closing the database may write to it.
function db.trust() end

--- Runs a statement outside the scripts' transactions. A string in a table is a blob.
---@param sql string
---@param ... any
---@return any[] rows
function db.read(sql, ...) end

--- Runs a statement inside them. If it fails, no commit succeeds again.
---@param sql string
---@param ... any
---@return integer changed
function db.write(sql, ...) end

--- Makes the running code depend on the open commit now, for a write that one of its effects will make.
function db.expect_write() end

--- Does the same if there is a standby, so that what is sent next waits until that has all that has happened so far.
function db.await_standby() end

function db.commit() end

--- Records that the last write changed the data under this key; without one, under any key.
---@param key string?
function db.mark_written(key) end

--- Makes the running code depend on the last write under this key. core/world/commits.h explains.
---@param key string
function db.mark_read(key) end

--- Whether the file's own header says that it is written through a -wal file.
---@return boolean
function db.expects_wal() end

return db
