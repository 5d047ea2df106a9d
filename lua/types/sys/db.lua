---@meta moonwire.sys.db
--- The node's SQLite database. Only the trusted VM has it.
local db = {}

--- Closes the database, and opens this one.
---@param path string?
---@param copy_of string?
function db.open(path, copy_of) end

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

--- Writes the entities that changed.
---@param everything boolean
---@return boolean uncommitted
---@return integer last_id
function db.flush(everything) end

function db.commit() end

--- Undoes all that is not committed, and forgets a failure.
function db.roll_back() end

--- Whether the file's own header says that it is written through a -wal file.
---@return boolean
function db.expects_wal() end

return db
