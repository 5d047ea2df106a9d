--- The guards that need no `mw.guard`, and how many arguments each takes. Schemas and commands both name them.
---@type table<string, integer>
return { anyone = 0, host = 0, role = 1, owner = 1 }
