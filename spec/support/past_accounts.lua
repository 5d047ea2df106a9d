--- Makes the database of a server that many players have joined. It is written in format 2, which needs no checksums,
--- and the server upgrades it.
local inline = require "spec.support.inline"

local past_accounts = {}

local ACCOUNTS = [[
WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < %d)
INSERT INTO accounts SELECT n, printf('%%08x%%056d', n * 2654435761 %% 4294967296, 0), %s, %s FROM numbers;]]

--- The key of the account with this id.
function past_accounts.key(id) return ("%08x%056d"):format(id * 2654435761 % 4294967296, 0) end

--- Writes a file with `count` accounts. `columns` may have SQL expressions of the id `n` for `name` and `roles`, and
--- further statements in `sql`. By default the accounts are called "Past1" and so on, and have no roles.
function past_accounts.write(path, count, columns)
  columns = columns or {}
  local layout = inline.read("spec/formats/world-2.sql"):gsub("\nINSERT[^\n]*", "")
  local sqlite = assert(io.popen(("sqlite3 -bail '%s'"):format(path), "w"))
  sqlite:write(layout, ACCOUNTS:format(count, columns.name or "'Past' || n", columns.roles or "''"), columns.sql or "")
  assert(sqlite:close())
end

--- The SQL that leaves some rows out of an index, though the schema still says that the index has them.
function past_accounts.unindex(index, definition, rows)
  local create = ("CREATE INDEX %s ON %s"):format(index, definition)
  local statements = [[DROP INDEX %s; %s %s NOT (%s); PRAGMA writable_schema = ON;
    UPDATE sqlite_schema SET sql = '%s' WHERE name = '%s'; PRAGMA writable_schema = RESET;]]
  return statements:format(index, create, create:find "WHERE" and "AND" or "WHERE", rows, create:gsub("'", "''"), index)
end

--- Like `inline.serve`, on such a database. The harness restarts a server from a backup that its stopped node makes.
function past_accounts.serve(parts, count, columns, options)
  local server = inline.serve(parts, options)
  server.node:call "stop"
  server.world:remove(server)
  local function back_up(_, _, words)
    past_accounts.write(words[2], count, columns)
    return { ok = true }
  end
  server.stopped = { call = back_up, close = function() end }
  server:restart()
  return server
end

return past_accounts
