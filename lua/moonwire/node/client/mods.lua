--- A client's mods: swapping to what the server offers, saying hello, and the player's own client-only ones.
local control = require "moonwire.node.control"
local fetch = require "moonwire.node.client.fetch"
local manifest = require "moonwire.shared.mod.manifest"
local order = require "moonwire.shared.mod.order"
local outbox = require "moonwire.node.outbox"
local running = require "moonwire.node.mods.running"
local snapshot = require "moonwire.node.mods.snapshot"
local text = require "moonwire.shared.text"
local transaction = require "moonwire.sys.transaction"
local vms = require "moonwire.sys.vms"

local MAX_MODS = 255

local mods = {
  offers = {}, ---@type mw.Offer[]
  reports = {}, ---@type table<string, mw.Report>
  only = nil, ---@type table<string, true>? if set, no other client-only mod is started
  started = {}, ---@type table<string, boolean> whether the running generation has had its `load`
}

local verdicts = {} ---@type table<string, mw.Report> on each running generation
local hello_due = false

---@param name string
---@param problem string
---@return mw.Report
local function broken(name, problem)
  outbox.fault(name, problem)
  return { serial = 0, status = "broken", why = text.cut(problem:match "[^\n]*", 300), probes = {} }
end

---@param probes table<string, true|string>
---@return string? why
local function failed_probe(probes)
  for _, name in ipairs(text.sorted_keys(probes)) do
    if probes[name] ~= true then return text.cut(('the probe "%s" failed: %s'):format(name, probes[name]), 300) end
  end
end

--- With its state already here, a generation starts inside the swap, so a failure leaves the old one running.
--- Otherwise it starts at the server's `live`. One that fails a probe gets no state, so it has nothing to wait for.
---@param found mw.Snapshot
---@param offer mw.Offer? none for a client-only mod
---@return mw.Report
local function swap(found, offer)
  local others = offer and {} or running.by_name
  for name in (offer and offer.uses or ""):gmatch "%S+" do
    others[name] = running.by_name[name]
  end
  local prepared, mod = pcall(running.prepare, found, others)
  if not prepared then
    return broken(found.name, mod --[[@as string]])
  end
  mod.ids = offer
  local old, probes, started, data = running.by_name[mod.name], {}, false, nil
  local has_state = mods.started[mod.name] and (mods.reports[mod.name] or {}).status == "ready"
  local ok, problem = running.swap({ mod }, {
    start = function()
      probes, data = vms.call(mod.slot, "probe")
      started = not offer or failed_probe(probes) ~= nil or (has_state and not running.reshaped(old, mod)[1])
      if started then vms.call(mod.slot, "start") end
    end,
  })
  if not ok then
    return broken(mod.name, problem --[[@as string]])
  end
  outbox.forget_faults()
  local why = failed_probe(probes)
  mods.started[mod.name] = started
  verdicts[mod.name] = {
    serial = 0,
    build = found.client_hash,
    status = why and "broken" or "ready",
    why = why,
    probes = probes,
    data = data,
  }
  return verdicts[mod.name]
end

---@param offer mw.Offer
---@return mw.Report
local function update(offer)
  local current = running.by_name[offer.name]
  local build = current and current.snapshot.client_hash
  if build == offer.hash and current.ids and current.ids.uses == offer.uses then return verdicts[offer.name] end
  local found, problem = fetch.result(offer)
  if not found then return { serial = 0, build = build, status = "stale", why = problem, probes = {} } end
  for needed in pairs(found.manifest.depends) do
    if not mods.reports[needed] or mods.reports[needed].status ~= "ready" then
      return { serial = 0, build = build, status = "broken", why = ("it needs %s"):format(needed), probes = {} }
    end
  end
  return swap(found, offer)
end

--- Once no download is running, swaps every mod that changed, in one update, and says hello.
---@param peer integer
function mods.proceed(peer)
  if not hello_due or fetch.progress() then return end
  hello_due = false
  for _, offer in ipairs(mods.offers) do
    local report = update(offer)
    report.serial, mods.reports[offer.name] = offer.serial, report
  end
  control.send(peer, "hello", mods.reports)
end

--- Closes the mods that the server has unloaded, and the player's own that use them.
local function close_withdrawn()
  local offered, closing, doomed = {}, {}, {}
  for _, offer in ipairs(mods.offers) do
    offered[offer.name] = true
  end
  for _, mod in ipairs(running.list) do
    doomed[mod.name] = mod.ids and not offered[mod.name]
    for _, needed in ipairs(mod.ids and {} or mod.uses) do
      doomed[mod.name] = doomed[mod.name] or doomed[needed]
    end
    if doomed[mod.name] then table.insert(closing, 1, mod) end
  end
  for _, mod in ipairs(closing) do
    vms.call(mod.slot, "stop")
    running.remove(mod)
    mods.started[mod.name] = nil
  end
  for name in pairs(mods.reports) do
    mods.reports[name] = offered[name] and mods.reports[name]
  end
end

---@param offers any
function mods.accept_offers(offers)
  control.require(type(offers) == "table" and #offers <= MAX_MODS, "a malformed list of mods")
  for _, offer in ipairs(offers) do
    local sound = type(offer) == "table" and manifest.is_mod_name(offer.name) and control.is_text(offer.version, 32)
    sound = sound and control.is_text(offer.hash, 64) and offer.hash:match(("^%s$"):format(("%x"):rep(64)))
    sound = sound and math.type(offer.size) == "integer" and offer.size > 0 and offer.size <= snapshot.MAX_BYTES
    control.require(
      sound and type(offer.uses) == "string" and type(offer.tables) == "table" and type(offer.messages) == "table",
      "a malformed list of mods"
    )
  end
  mods.offers = offers
  close_withdrawn()
end

--- Fetches what the offers need, then says hello.
---@param peer integer
function mods.pursue(peer)
  hello_due = true
  fetch.want(peer, mods.offers)
  mods.proceed(peer)
end

--- What a player who does not download lacks, with wanted and found side by side.
---@param peer integer
---@return string[]
function mods.lacking(peer)
  fetch.want(peer, mods.offers)
  local lines = {}
  for _, offer in ipairs(mods.offers) do
    local own = fetch.installed[offer.name]
    if not fetch.result(offer) then
      local found = own and ("%s (%s)"):format(own.manifest.version, own.client_hash:sub(1, 8)) or "nothing"
      lines[#lines + 1] = ("%s: wanted %s (%s), found %s"):format(
        offer.name,
        offer.version,
        offer.hash:sub(1, 8),
        found
      )
    end
  end
  return lines
end

--- The server has sent all of a mod's state.
---@param peer integer
---@param name any
---@param serial any
function mods.live(peer, name, serial)
  local report = mods.reports[name]
  if not report or report.serial ~= serial or report.status ~= "ready" or mods.started[name] then return end
  transaction.begin()
  local ok, problem = pcall(vms.call, running.by_name[name].slot, "start")
  transaction.finish(ok)
  mods.started[name] = ok
  if ok then return transaction.settle() end
  report.status, report.why = "broken", broken(name, problem).why
  control.send(peer, "hello", mods.reports)
end

--- Reads the player's own folder. One mod that cannot be read does not keep them from playing.
---@param dir string
function mods.read_installed(dir)
  for _, name in ipairs(snapshot.list(dir)) do
    local ok, found = pcall(snapshot.read, dir, name)
    if ok then
      fetch.installed[name] = found
    else
      outbox.log("error", name, found --[[@as string]])
    end
  end
end

--- Starts the client-only mods. A server's mod wins a clash of names.
function mods.start_own()
  local function find(name)
    local own = fetch.installed[name]
    if running.by_name[name] then return running.by_name[name].snapshot end
    if own and own.manifest.side == "client" and not mods.reports[name] then return own end
    text.fail("%s is not running here", name)
  end
  for _, name in ipairs(text.sorted_keys(fetch.installed)) do
    local wanted = not mods.only or mods.only[name]
    if wanted and fetch.installed[name].manifest.side == "client" and not mods.reports[name] then
      local ok, ordered = pcall(order, { name }, find)
      if not ok then
        outbox.log("error", name, ordered --[[@as string]])
      end
      for _, found in ipairs(ok and ordered or {}) do
        if not running.by_name[found.name] then swap(found) end
      end
    end
  end
  transaction.settle()
end

return mods
