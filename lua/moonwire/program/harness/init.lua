--- The harness for a mod's specs: a real server and real clients in one process, on a virtual clock.
local Server = require "moonwire.program.harness.server"
local core = require "moonwire.core"

---@class mw.test.Options
---@field mods string[]? by default those in `files`, or else all in the folder
---@field dir string? the mods folder; by default the one that the spec's mod is in
---@field files table<string, table<string, string|false>>? for each mod, files that stand in for those on disk
---@field fetch table<string, string[]>? by mod: the hosts that it may reach, as in the config file
---@field latency number? seconds each way
---@field jitter number? with this, `loss` or `duplicates`, packets go through ENet on a simulated network
---@field loss number? the share of datagrams, each way
---@field duplicates number?
---@field early boolean? a quiet server answers between its ticks, as a real one does
---@field seed integer? for math.random and the network
---@field budget integer? milliseconds for each callback
---@field memory integer? MiB for each mod
---@field tick integer?
---@field max_players integer?
---@field reserve_names boolean?
---@field probation integer? seconds; none by default
---@field utc number|table? the date at first, as for `set_utc`; by default the start of 2030
---@field now number? game time at first
---@field start number? what the machine's clock reads at first, in seconds

--- Makes the module that specs require as "moonwire.test".
---@param folders {mods: string, shipped: string?} for a spec that is not in a mod's spec folder; and the installed mods
return function(folders)
  local test = {}

  --- Matches nil in a filter, as `mw.none` does in a script.
  test.none = { ["$none"] = true }

  test.vec = core.vec

  ---@param options mw.test.Options?
  ---@return mw.test.Server
  function test.server(options)
    collectgarbage() -- Lua cannot see the memory of earlier specs' nodes, so it would be in no hurry to free them
    local beside_spec = debug.getinfo(2, "S").source:match "^@(.*)/[^/]+/spec/[^/]+$"
    return Server.new(options, beside_spec or folders.mods, folders.shipped)
  end

  return test
end
