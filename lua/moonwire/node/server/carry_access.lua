--- Going back to a backup takes the game back, and not who may join or what they may do. So a revoked role, a withdrawn
--- invite, a replaced secret or a forgotten account stays so. This copies all that from the present world.
local db = require "moonwire.sys.db"
local options = require "moonwire.shared.options"
local plain = require "moonwire.sys.plain"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"

--- The reign is among them, since an old one may name a standby that is long gone.
local FACTS = { "moderator_salts", "pass_key", "pass_salt", "password_of_invites", "password_salt", "reign" }
for key, option in pairs(options.server) do
  FACTS[#FACTS + 1] = option.is_saved and key or nil
end

--- An erased account is named after its id.
local FORGOTTEN_SINCE = [[SELECT id FROM main.accounts AS old JOIN present.accounts AS new USING (id)
  WHERE new.name = '#' || id AND old.name != new.name]]

--- Saved data refers to players by id. Ids agree unless the world was replaced by an older one after the backup.
local FIRST_STRANGER = [[SELECT id FROM main.accounts AS old LEFT JOIN present.accounts AS new USING (id)
  WHERE new.key IS NULL OR new.key != old.key AND new.name != '#' || id LIMIT 1]]

--- Which rows of each table are replaced. Accounts that were forgotten since stay until forget_player.lua erases them
--- again, because the mods need their names and keys to erase what the backup has of them.
local CARRIED = {
  accounts = ("id NOT IN (%s)"):format(FORGOTTEN_SINCE),
  allowed = "true",
  bans = "true",
  facts = ("name IN ('%s')"):format(table.concat(FACTS, "', '")),
  names = "true",
  secrets = "true",
}

---@param name string
---@param condition string
local function replace_rows(name, condition)
  local damaged = "SELECT 1 FROM present.%s WHERE %s AND checksum IS NOT checksum(%s) LIMIT 1"
  if sql.value(damaged:format(name, condition, sql.COLUMNS[name])) then
    text.fail("the present world's %s are damaged; stop the server, and run moonwire restore-backup", name)
  end
  db.read(("DELETE FROM main.%s WHERE %s"):format(name, condition))
  db.read(("INSERT INTO main.%s SELECT * FROM present.%s WHERE %s"):format(name, name, condition))
end

--- Changes the open database, or raises.
---@param present string the path of the world to copy from
return function(present)
  db.read("ATTACH ? AS present", present)
  db.read "PRAGMA secure_delete = 1"
  local stranger, to_forget = sql.value(FIRST_STRANGER), {}
  if stranger then
    text.fail("its player #%d is not this world's; stop the server, and run moonwire restore-backup", stranger)
  end
  for index, row in ipairs(db.read(FORGOTTEN_SINCE)) do
    to_forget[index] = row[1]
  end
  db.read "BEGIN"
  for name, condition in pairs(CARRIED) do
    replace_rows(name, condition)
  end
  if to_forget[1] then db.read(sql.PUT.facts, "to_forget", { plain.encode("the accounts to forget", to_forget) }) end
  db.read "COMMIT"
end
