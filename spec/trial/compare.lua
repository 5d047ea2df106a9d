--- How a client's copy of the world differs from the server's, or nil. `rows` are as probe.lua gives them.
--- `sees(id, row)` says whether the client should have a row; nil if either will do.
return function(server_rows, client_rows, sees)
  for id, row in pairs(client_rows) do
    if not server_rows[id] then return ("it has %s #%d, which the server has not"):format(row.type, id) end
  end
  for id, row in pairs(server_rows) do
    local copy = client_rows[id]
    if sees(id, row) == not copy then return ("it %s %s #%d"):format(copy and "has" or "lacks", row.type, id) end
    if copy and copy.room ~= row.room then return ("it has %s #%d in the wrong room"):format(row.type, id) end
    for name, value in pairs(copy and row.fields or {}) do
      local expected = value:gsub("#(%d+)", function(target) return not client_rows[tonumber(target)] and "nil" end)
      if copy.fields[name] ~= expected then
        return ("%s #%d has %s = %s, not %s"):format(row.type, id, name, copy.fields[name], expected)
      end
    end
  end
end
