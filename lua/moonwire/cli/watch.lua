--- `--watch`: reloads a mod soon after its files are saved.
local loop = require "moonwire.cli.loop"
local uv = require "luv"

--- An editor's save is several events, and a checkout many; this much quiet ends them.
local QUIET_MS = 80

---@param node mw.CoreNode
---@param warn fun(message: string)
return function(node, warn)
  local timer, watchers = uv.new_timer(), {}
  local on_quiet

  local function on_event() timer:start(QUIET_MS, 0, on_quiet) end

  --- Linux watches one folder at a time, and an edit may have added or replaced some. The new watchers
  --- start before the old ones stop, and before the files are read, so no save falls in a gap.
  local function rewatch()
    local old = watchers
    watchers = {}
    for _, folder in ipairs(node:call "folders") do
      watchers[#watchers + 1] = uv.new_fs_event()
      local ok, problem = watchers[#watchers]:start(folder, {}, on_event)
      if not ok then warn(("cannot watch %s: %s"):format(folder, problem)) end
    end
    for _, watcher in ipairs(old) do
      watcher:close()
    end
  end

  on_quiet = loop.guard(function()
    rewatch()
    node:call "edited"
  end)
  rewatch()
end
