--- `ctl restore-backup`: a running server stops, takes the world of one of its backups, and starts again.
local child = require "moonwire.program.base.child"
local log = require "moonwire.program.base.log"
local loop = require "moonwire.program.base.loop"
local paths = require "moonwire.shared.paths"
local restore = require "moonwire.program.backups.restore"
local text = require "moonwire.text"

local TIMEOUT_S = 3600

--- The answer gets this long to be written.
local LAST_ANSWER_MS = 600

local WHAT_GOES_BACK = "only the game goes back; accounts, roles, bans, the password and secrets stay as they are"

---@class mw.GoingBack
---@field backups mw.Backups
---@field chosen string? the backup that the server is stopping for
local GoingBack = {}
GoingBack.__index = GoingBack

---@param backups mw.Backups
---@return mw.GoingBack
function GoingBack.new(backups) return setmetatable({ backups = backups }, GoingBack) end

--- A restart runs the mods that are on disk, and a restore must not deploy what nobody has reloaded.
---@param node mw.CoreNode
---@param starting table<string, string> the hash of each mod that a restart would run
---@return string? problem
local function find_undeployed(node, starting)
  for _, mod in ipairs(node:call("overview", false).mods) do
    starting[mod.name] = starting[mod.name] ~= mod.hash and mod.hash or nil
  end
  if not next(starting) then return nil end
  local message = "a restart would not run %s as the server does now, since the files or the config differ; reload, "
    .. "or undo the edit, or stop the server and run moonwire restore-backup, which brings back the backup's mods too"
  return message:format(text.choices(starting))
end

--- Saved data refers to players by id, and once a world is replaced by an older one, its later ids go to others.
---@param node mw.CoreNode
---@param newest {id: integer, account: string}? of the backup's accounts
---@return string? problem
local function find_stranger(node, newest)
  if not newest or node:call("could_be_account", newest.id, newest.account) then return nil end
  local message = "its player #%d is not this world's, which has been put back to an earlier time since; "
    .. "stop the server and run moonwire restore-backup, which brings back the backup's accounts too"
  return message:format(newest.id)
end

--- Answers the command. The server stops only once its mods have started on a copy of the backup.
---@param name string
---@param done mw.OnResult
function GoingBack:begin(name, done)
  local config = self.backups.config
  if config.flags.command ~= "serve" or paths.is_windows then
    return done(nil, "only moonwire serve on Linux can restart itself; stop it, and run moonwire restore-backup")
  end
  local is_found, path = pcall(self.backups.path_of, self.backups, name)
  if not is_found then
    return done(nil, path .. ". For another file, stop the server and run moonwire restore-backup")
  end
  if not config:is_file_in_force() then
    return done(nil, 'nothing was changed: the config file differs from what is in force; "reread" reads it')
  end
  local serving = config:for_node(config.current)
  local header = { path = path, dir = serving.dir, shipped = serving.shipped, mods = serving.mods }
  header.budget_ms, header.memory_mib = serving.budget_ms, serving.memory_mib
  child.job("try_backup", header, function() end, TIMEOUT_S, function(result, problem)
    problem = problem
      or self.chosen and "a restore is under way"
      or find_undeployed(self.backups.server.node, result.starting)
      or find_stranger(self.backups.server.node, result.newest)
    if problem then return done(nil, "nothing was changed: " .. problem) end
    self.chosen = path
    local lines = {
      ("restarting with the world of %s; players who may still join reconnect by themselves"):format(name),
      WHAT_GOES_BACK,
    }
    lines[3] = result.changed[1]
      and "these mods have changed since, and stay as they are: " .. table.concat(result.changed, ", ")
    done(table.concat(lines, "\n"), { name = name, changed_mods = result.changed })
    loop.after(LAST_ANSWER_MS, function() loop.stop(0, "The server is going back to a backup.") end)
  end)
end

--- Puts the chosen backup's world in place, once the loop has ended. If that fails, the old world stays.
---@return boolean must_restart
function GoingBack:finish()
  if not self.chosen then return false end
  loop.reset()
  local ok, result = pcall(restore.world, self.chosen, self.backups.config.at_start.data)
  local message = ok and ("restored %s; the world before is in %s"):format(self.chosen, result)
    or "not restored: " .. result
  log.write { type = "log", side = "server", level = ok and "info" or "error", text = message }
  return true
end

return GoingBack
