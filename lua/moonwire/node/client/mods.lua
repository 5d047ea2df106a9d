--- A client's mods: it swaps to the builds that the server offers, reports the result in a hello, and runs the
--- player's own client-only mods.
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local generation = require "moonwire.node.mods.generation"
local hide_paths = require "moonwire.node.client.hide_paths"
local index = require "moonwire.node.mods.index"
local manifest = require "moonwire.shared.mod.manifest"
local order = require "moonwire.shared.mod.order"
local phrase = require "moonwire.shared.phrase"
local set_of = require "moonwire.node.base.set_of"
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"

local MAX_MODS, MAX_WHY_BYTES, MAX_PROBE_BYTES = 255, 300, 200

--- During a short download the server holds a mod's events back, for the new build. One that is larger than this, or
--- takes longer, would stop the game, so the client does not wait for the assets, and until it has the code it asks for
--- the events that its old builds can read.
local SHORT_BYTES, SHORT_S = 64 * 1024, 1

---@class mw.ClientMods
---@field uplink mw.Uplink
---@field error_reporter mw.ErrorReporter
---@field faults mw.Faults
---@field fetcher mw.Fetcher
---@field outbox mw.Outbox
---@field running mw.Running
---@field storage mw.ClientStorage
---@field swap mw.Swap
---@field offers mw.Offer[] the server's latest
---@field reports table<string, mw.Report> by mod: what the last hello said
---@field started table<string, boolean> by mod: whether the running generation has had its `load`
---@field only table<string, true>? if set, no other client-only mod is started
---@field results table<string, mw.Report> by mod: how the start of the running generation went
---@field hello_due boolean a hello is to be sent once the new builds can run
---@field is_hurried boolean? the server has asked this client, which is joining, not to wait for assets
---@field due_since number when that began
---@field events "held"|"flowing"|"stopping" what the server does with the events of the mods that are being replaced
local ClientMods = {}
ClientMods.__index = ClientMods

---@param client mw.Client
---@param only string[]?
---@return mw.ClientMods
function ClientMods.new(client, only)
  return setmetatable({
    uplink = client.uplink,
    error_reporter = client.error_reporter,
    faults = client.faults,
    fetcher = client.fetcher,
    outbox = client.outbox,
    running = client.running,
    storage = client.storage,
    swap = client.swap,
    offers = {},
    reports = {},
    started = {},
    only = only and set_of(only),
    results = {},
    hello_due = false,
    due_since = 0,
    events = "held",
  }, ClientMods)
end

--- Logs why a mod cannot run, and returns the report that says so.
---@param self mw.ClientMods
---@param found mw.Snapshot
---@param is_offered boolean the server sent it, and so is told of the error
---@param problem string
---@return mw.Report
local function broken(self, found, is_offered, problem)
  self.faults:report(found.name, problem)
  if is_offered then self.error_reporter:add(found.name, found.client_hash, problem, "a failed start") end
  return { serial = 0, status = "broken", why = problem:match "[^\n]*", probes = {} }
end

---@param probes table<string, true|string>
---@return string? why
local function failed_probe(probes)
  for _, name in ipairs(text.sorted_keys(probes)) do
    if probes[name] ~= true then return ('the probe "%s" failed: %s'):format(name, probes[name]) end
  end
end

--- Swaps to a new build of a mod. If its state is already here, it gets its `load` inside the swap, so that a failure
--- leaves the old build running; otherwise it waits for the server's `live`. A build that fails a probe will be sent no
--- state, so it does not wait either.
---@param self mw.ClientMods
---@param found mw.Snapshot
---@param offer mw.Offer? none for a client-only mod
---@return mw.Report
local function start_build(self, found, offer)
  local others = offer and {} or self.running.by_name
  for name in (offer and offer.uses or ""):gmatch "%S+" do
    others[name] = self.running.by_name[name]
  end
  local later = {}
  for _, name in ipairs(text.words(offer and offer.later or "")) do
    later[#later + 1] = found.manifest.optional[name] and name or nil
  end
  local prepared, mod = pcall(self.swap.prepare, self.swap, found, others, later)
  if not prepared then
    return broken(self, found, offer ~= nil, mod --[[@as string]])
  end
  mod.ids = offer
  local old, probes, started, data = self.running.by_name[mod.name], {}, false, nil
  local has_state = self.started[mod.name] and (self.reports[mod.name] or {}).status == "ready"
  local ok, problem = self.swap:run({ mod }, {
    start = function()
      probes, data = vms.call(mod.slot, "probe")
      started = not offer or failed_probe(probes) ~= nil or (has_state and not generation.reshaped(old, mod)[1])
      if started then vms.call(mod.slot, "start") end
    end,
  })
  if not ok then
    return broken(self, found, offer ~= nil, problem --[[@as string]])
  end
  if old then collectgarbage() end -- a build lives long, so the collector would let the heap double before freeing any
  self.faults:forget()
  local why = failed_probe(probes)
  self.started[mod.name] = started
  self.results[mod.name] = {
    serial = 0,
    build = found.client_hash,
    status = why and "broken" or "ready",
    why = why,
    probes = probes,
    data = data,
  }
  return self.results[mod.name]
end

--- When a server goes back to an earlier build, which a slow client may still run, that build can get new ids: for a
--- type whose name was reused meanwhile, and for the messages that a new host never knew.
---@param ids mw.Ids
---@param offer mw.Offer
---@return boolean
local function has_same_ids(ids, offer)
  if ids.uses ~= offer.uses or ids.later ~= offer.later then return false end
  for _, kind in ipairs { "tables", "messages" } do
    for name, id in pairs(ids[kind]) do
      if offer[kind][name] ~= id then return false end
    end
  end
  return true
end

--- Brings one mod to the offered build, if it can, and reports on it.
---@param self mw.ClientMods
---@param offer mw.Offer
---@return mw.Report
local function update(self, offer)
  local current = self.running.by_name[offer.name]
  local build = current and current.snapshot.client_hash
  local ids = build == offer.hash and current.ids
  if ids and has_same_ids(ids, offer) then return self.results[offer.name] end
  local found, problem = self.fetcher:result(offer)
  if not found then return { serial = 0, build = build, status = "stale", why = problem, probes = {} } end
  for needed in pairs(found.manifest.depends) do
    if not self.reports[needed] or self.reports[needed].status ~= "ready" then
      return { serial = 0, build = build, status = "broken", why = ("it needs %s"):format(needed), probes = {} }
    end
  end
  return start_build(self, found, offer)
end

--- Asks the server for the events that the running builds can read. No build is replaced until that is taken back.
---@param self mw.ClientMods
local function keep_playing(self)
  local ids = {}
  for _, mod in ipairs(self.running.list) do
    local is_live = mod.ids and self.started[mod.name] and (self.reports[mod.name] or {}).status == "ready"
    for name, message in pairs(is_live and mod.schema.messages or {}) do
      ids[#ids + 1] = message.kind == "event" and mod.layout.messages[name] or nil
    end
  end
  self.events = "flowing"
  self.uplink:send("downloading", ids)
end

--- Turns away a player who has switched downloads off, and lacks a mod.
---@param self mw.ClientMods
---@return boolean is_closed
local function close_if_lacking(self)
  local missing = not self.fetcher.allowed
    and not next(self.reports)
    and self.uplink.phase == "loading"
    and self.fetcher:list_missing(self.offers)
  if not missing or not missing[1] then return false end
  local why = self.uplink.translator:show(phrase.built_in("closed_mods", { mods = table.concat(missing, "\n") }))
  connection.close(self.uplink.peer, "mods", why)
  return true
end

--- Returns how far the downloads have come, or nil once the new builds run and have their assets.
---@return mw.Progress?
function ClientMods:progress()
  return self.fetcher:progress() or self.events == "stopping" and { received = 1, size = 1, checking = true } or nil
end

--- A new connection knows nothing of what the last was asked for.
function ClientMods:start_afresh()
  self.events = "held"
  self.fetcher.transfers:ask_again()
end

--- Handles `hurry`.
function ClientMods:hurry()
  self.is_hurried = true
  self:report_when_fetched()
end

--- Handles `holding`: no more events are on their way to the old builds.
function ClientMods:holding()
  control.require(self.events == "stopping", "a misplaced holding")
  self.events = "held"
  self:report_when_fetched()
end

--- Whether the downloads are keeping the player from the game.
---@param self mw.ClientMods
---@return boolean
local function is_long(self)
  if self.uplink.phase ~= "playing" then return self.is_hurried == true end
  return self.events ~= "held"
    or time.realtime() > self.due_since + SHORT_S
    or self.fetcher:progress().size > SHORT_BYTES
end

--- Tells the server how each of its mods has fared, without the paths of the player's files.
---@param self mw.ClientMods
local function send_hello(self)
  local options = self.uplink.options
  for _, report in pairs(self.reports) do
    report.why = report.why and hide_paths(report.why, options, MAX_WHY_BYTES)
    for name, result in pairs(report.probes) do
      report.probes[name] = result == true or hide_paths(result --[[@as string]], options, MAX_PROBE_BYTES)
    end
  end
  self.uplink:send("hello", self.reports)
end

--- Once the new builds can run, swaps every mod that has changed, and sends the hello.
function ClientMods:report_when_fetched()
  if not self.hello_due or self.storage:is_loading() then return end
  if self.fetcher.active[1] then
    if not is_long(self) then return end
    if not self.fetcher:has_code() then
      if self.events == "held" and self.uplink.phase == "playing" then keep_playing(self) end
      return
    end
  end
  if self.events == "flowing" then
    self.events = "stopping"
    self.uplink:send "downloading"
  end
  if self.events ~= "held" then return end
  self.hello_due = false
  if close_if_lacking(self) then return end
  for _, offer in ipairs(self.offers) do
    local report = update(self, offer)
    report.serial, self.reports[offer.name] = offer.serial, report
  end
  self.error_reporter:flush() -- before the hello, which may get the player turned away
  send_hello(self)
end

--- Closes the mods that the server has unloaded, and the player's own that use them.
---@param self mw.ClientMods
local function close_withdrawn(self)
  local offered, closing, is_closing = {}, {}, {}
  for _, offer in ipairs(self.offers) do
    offered[offer.name] = true
  end
  for _, mod in ipairs(self.running.list) do
    is_closing[mod.name] = mod.ids and not offered[mod.name]
    for _, needed in ipairs(mod.ids and {} or mod.uses) do
      is_closing[mod.name] = is_closing[mod.name] or is_closing[needed]
    end
    if is_closing[mod.name] then table.insert(closing, 1, mod) end
  end
  for _, mod in ipairs(closing) do
    vms.call(mod.slot, "stop")
    self.running:remove(mod)
    self.started[mod.name] = nil
  end
  for name in pairs(self.reports) do
    self.reports[name] = offered[name] and self.reports[name]
  end
end

---@param offer any
---@return boolean
local function is_valid_offer(offer)
  return type(offer) == "table"
    and manifest.is_mod_name(offer.name)
    and control.is_text(offer.version, 32)
    and text.is_hash(offer.hash)
    and math.type(offer.size) == "integer"
    and offer.size > 0
    and offer.size <= snapshot.MAX_CODE_BYTES + snapshot.MAX_ASSET_BYTES
    and math.type(offer.index_size) == "integer"
    and offer.index_size > 0
    and offer.index_size <= index.MAX_BYTES
    and type(offer.uses) == "string"
    and type(offer.later or "") == "string"
    and type(offer.tables) == "table"
    and type(offer.messages) == "table"
end

--- Validates the server's list of mods, and closes those that are no longer in it.
---@param offers any
function ClientMods:accept_offers(offers)
  control.require(type(offers) == "table" and #offers <= MAX_MODS, "a malformed list of mods")
  local before, seen = {}, {}
  for _, offer in ipairs(self.offers) do
    before[offer.name] = offer
  end
  for place, given in ipairs(offers) do
    local offer = before[given] or given -- an offer that has not changed is only named
    control.require(is_valid_offer(offer) and not seen[offer.name], "a malformed list of mods")
    offers[place], seen[offer.name] = offer, true
  end
  self.offers = offers
  close_withdrawn(self)
end

--- Fetches what the offers need, and then sends a hello.
function ClientMods:fetch_and_report()
  self.due_since, self.hello_due = self.hello_due and self.due_since or time.realtime(), true
  self.fetcher:want(self.offers)
  self:report_when_fetched()
end

--- Handles `live`: the server has sent all of a mod's state, so the mod gets its `load`.
---@param name any
---@param serial any
function ClientMods:live(name, serial)
  local report = self.reports[name]
  if not report or report.serial ~= serial or report.status ~= "ready" or self.started[name] then return end
  transaction.begin()
  local ok, problem = pcall(vms.call, self.running.by_name[name].slot, "start")
  transaction.finish(ok)
  self.started[name] = ok
  if ok then return transaction.settle() end
  report.status, report.why = "broken", broken(self, self.running.by_name[name].snapshot, true, problem).why
  send_hello(self)
end

--- Starts the player's client-only mods. If the server has a mod of the same name, that one runs instead.
function ClientMods:start_own()
  local function find(name)
    local own = self.fetcher.installed[name]
    if self.running.by_name[name] then return self.running.by_name[name].snapshot end
    if own and own.manifest.side == "client" and not self.reports[name] then return own end
    text.fail("%s is not running here", name)
  end
  for _, name in ipairs(text.sorted_keys(self.fetcher.installed)) do
    local wanted = not self.only or self.only[name]
    if wanted and self.fetcher.installed[name].manifest.side == "client" and not self.reports[name] then
      local ok, ordered = pcall(order, { name }, find)
      if not ok then
        self.outbox:log("error", name, ordered --[[@as string]])
      end
      for _, found in ipairs(ok and ordered or {}) do
        if not self.running.by_name[found.name] then start_build(self, found) end
      end
    end
  end
  transaction.settle()
end

return ClientMods
