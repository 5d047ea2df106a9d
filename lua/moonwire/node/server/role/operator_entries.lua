--- The entries behind `ctl`, the metrics and the dashboard.
local begin_backup = require "moonwire.node.server.backups"
local ctl = require "moonwire.node.server.ctl"
local overview = require "moonwire.node.server.overview"
local packed_builds = require "moonwire.node.mods.packed_builds"
local pause = require "moonwire.node.server.pause"
local plain = require "moonwire.sys.plain"
local refusal = require "moonwire.shared.refusal"
local tickets = require "moonwire.node.server.ctl.tickets"
local time = require "moonwire.sys.time"

local MAX_LISTED_PLAYERS, MAX_LISTED_ERRORS = 200, 20

---@param server mw.Server
---@param entries mw.Entries
return function(server, entries)
  function entries.ctl(words, who, is_audited) return ctl.run(server, words, who, is_audited) end

  --- `expected` is for mw.Sources.require_builds, and `head_start` is a job that has made its steps.
  function entries.begin_ctl(words, who, is_audited, expected, head_start)
    local _ <close> = head_start and server.head_start:finish(head_start)
    local is_as_expected, surprise = pcall(server.sources.require_builds, server.sources, expected or {})
    if not is_as_expected then return refusal(tostring(surprise)) end
    return ctl.begin(server, words, who, is_audited)
  end

  function entries.begin_head_start(names) return server.head_start:begin(names) end

  function entries.step_head_start(job) return server.head_start:step(job) end

  function entries.split_ctl(line) return ctl.split(line) end

  function entries.audit(who, what) server.outbox:audit(who, what) end

  --- Whether this id is that key's, or has been erased and so may have been.
  function entries.could_be_account(id, key)
    local account = server.accounts:with_id(id)
    return account ~= nil and (account.key == key or account.name == "#" .. id)
  end

  function entries.candidates(names) return server.sources:candidates(names) end

  function entries.record_refusal(names, who, problem)
    server.deploy_log:on_behalf_of(who, server.deploy.record_refusal, server.deploy, names, problem)
  end

  function entries.swapped(names) return server.hello:count_swapped(names) end

  function entries.not_rolled_back() return server.deploy:not_rolled_back() end

  function entries.status() return overview.status(server) end

  function entries.overview(with_players, part_of_name)
    return {
      status = overview.status(server),
      mods = overview.mods(server),
      players = with_players and overview.players(server, MAX_LISTED_PLAYERS, part_of_name) or nil,
      errors = with_players and server.script_errors:list(nil, MAX_LISTED_ERRORS) or nil,
      tick_times = time.tick_times(),
      recording = with_players and server.recorder:describe() or nil,
    }
  end

  --- Begins a copy of the world, which the program will complete as a backup. `backup_mod` then has what ran.
  local backed_up = {} ---@type table<string, mw.Snapshot[]> by the copy's path
  function entries.begin_backup(path, name)
    local function note_builds()
      backed_up[path] = {}
      for index, mod in ipairs(server.running.list) do
        backed_up[path][index] = mod.snapshot
      end
    end
    return tickets.issue(false, begin_backup(server, path, name, note_builds))
  end

  --- Returns the next of those builds, or nothing after the last.
  function entries.backup_mod(path)
    local found = table.remove(backed_up[path] or {}, 1)
    if found then return plain.encode("a build", packed_builds.pack(found, server.blobs)), found.name end
    backed_up[path] = nil
  end

  entries.pause_mark, entries.pause_since = pause.mark, pause.since

  function entries.check_ticket(ticket) return tickets.check(server, ticket) end
end
