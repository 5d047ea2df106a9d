--- A standby is not told of the rows that its host deletes.
local Tables = require "moonwire.node.server.standby.tables"

local add_changes = Tables.add_changes
function Tables:add_changes(news)
  add_changes(self, news)
  for _, of_table in ipairs(news) do
    of_table.deleted = ""
  end
end
