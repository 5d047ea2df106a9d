--- The services that a mod's VM can ask of the trusted VM on either side. Each role adds its own.
local data_files = require "moonwire.node.mods.data_files"
local format_date = require "moonwire.shared.format_date"
local language = require "moonwire.shared.language"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"
local token_bucket = require "moonwire.node.base.token_bucket"

local LINES_PER_S, LINE_BURST = 1000, 5000

---@param node mw.Node
---@param report_fault fun(mod: string?, problem: string, label: string?)
---@return mw.Services
return function(node, report_fault)
  local services = {}
  local may_log = {} ---@type table<string, fun(): boolean> a token bucket for each mod

  function services.count_line(mod)
    may_log[mod] = may_log[mod] or token_bucket(LINES_PER_S, LINE_BURST)
    if not may_log[mod]() then text.fail("a mod logs or shows at most %d lines a second", LINES_PER_S) end
  end

  function services.log(mod, level, message)
    if node.swap.is_tentative then return end
    services.count_line(mod)
    node.outbox:log(level, mod, message)
  end

  function services.trace(mod, line) node.outbox:trace(mod, line) end

  function services.redact(_, value, for_player) return node.outbox.redactor:redact(value, for_player) end

  function services.alert(mod, message) node.outbox:log("error", mod, message) end

  function services.fault(mod, label, problem) report_fault(mod, problem, label) end

  function services.pace() return node.pace.speed, node.pace.paused end

  function services.utc() return node.calendar:seconds() end

  function services.date(_, format, utc) return format_date(format:gsub("^!", ""), utc) end

  function services.asset(mod, build, side, path)
    return data_files.read(node.running:snapshot_of(mod, build), assert(node.role).blobs, side, path)
  end

  --- The reader is a player's id, a language, or nil for this node's own.
  function services.translate(mod, given, reader)
    if reader == nil then return node.translator:show(given) end
    if type(reader) == "number" then return node.translator:render(given, node.role.services.language(mod, reader)) end
    local tag = language.parse(reader) or text.fail('"%s" is no language; write one such as "de" or "pt-BR"', reader)
    return node.translator:render(given, tag)
  end

  function services.emit(mod, name, data) node.running:emit(mod, name, plain.decode(data)) end

  function services.open_mods() return node.running:open_mods() end

  --- A game's functions for `mw.game`. There are none until a game has called the C API.
  function services.game_functions() return node.game and node.game.registered or {} end

  function services.game(_, name, ...) return node.game:call_function(name, ...) end

  return services
end
