--- The client's role: makes its parts, and connects the core, the host and the mods to them.
local Cache = require "moonwire.node.client.cache"
local ClientChat = require "moonwire.node.client.chat"
local ClientMods = require "moonwire.node.client.mods"
local ClientPeers = require "moonwire.node.client.peers"
local ClientStorage = require "moonwire.node.client.storage"
local ClientVoice = require "moonwire.node.client.voice"
local Controls = require "moonwire.node.client.controls"
local ErrorReporter = require "moonwire.node.client.error_reporter"
local Fetcher = require "moonwire.node.client.fetch"
local Follower = require "moonwire.node.client.follow"
local ModFolder = require "moonwire.node.mods.folder"
local Presence = require "moonwire.node.client.presence"
local Requests = require "moonwire.node.client.requests"
local ScreenBuilder = require "moonwire.node.client.screen"
local Uplink = require "moonwire.node.client.uplink"
local budget = require "moonwire.sys.budget"
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local copy = require "moonwire.node.base.copy"
local find_named = require "moonwire.node.client.find_named"
local hide_paths = require "moonwire.node.client.hide_paths"
local messages = require "moonwire.node.client.messages"
local playback = require "moonwire.sys.playback"
local roster = require "moonwire.sys.roster"
local set_of = require "moonwire.node.base.set_of"
local text = require "moonwire.text"

---@class mw.JoinOptions
---@field name string
---@field language string? the player's, as a tag
---@field host string? with `port`, the server; without, the host pairs the node with one in memory
---@field port integer?
---@field relay mw.Address? with `server_key`: where the server has a room
---@field pass string? from an invite
---@field web string? from a link: the URL of the server's gateway
---@field moves boolean? the host follows the notices "move" and "stay"
---@field secret string? the player's key; a new one by default
---@field password string?
---@field server_key string? refuse a server with any other; the start of a key will do
---@field cache string? a folder for downloads
---@field dir string? the player's own mods
---@field only string[]? of those, the client-only ones to run; all by default
---@field shipped string? a second folder of mods
---@field database string? the file for mw.store; without one nothing outlives the node
---@field scripts boolean? false runs none
---@field download boolean? false fetches none
---@field any_name boolean? if the name is taken, the server may add a number to it
---@field trace string[]? mods to trace
---@field budget_ms integer? for each callback
---@field memory_mib integer? for each mod
---@field lag_ms integer? added to the round trip
---@field jitter_ms integer? by which the delay varies, each way
---@field loss number? the share of datagrams to drop, each way
---@field seed integer?

---@class mw.Client: mw.Node
---@field uplink mw.Uplink
---@field error_reporter mw.ErrorReporter
---@field cache mw.Cache
---@field fetcher mw.Fetcher
---@field mods mw.ClientMods
---@field peers mw.ClientPeers
---@field voice mw.ClientVoice
---@field presence mw.Presence
---@field requests mw.Requests
---@field storage mw.ClientStorage
---@field chat mw.ClientChat
---@field follower mw.Follower
---@field controls mw.Controls
---@field screen mw.ScreenBuilder

---@param node mw.Node
---@param options mw.JoinOptions
---@return mw.Client
local function make_parts(node, options)
  local parts = copy(node) --[[@as mw.Client]]
  parts.translator.language = options.language
  parts.uplink = Uplink.new(parts, options)
  parts.error_reporter = ErrorReporter.new(parts)
  parts.cache = Cache.new(parts, options.cache)
  parts.fetcher = Fetcher.new(parts, options.download ~= false)
  parts.storage = ClientStorage.new(parts, options.database)
  parts.mods = ClientMods.new(parts, options.only)
  parts.peers = ClientPeers.new(parts)
  parts.voice = ClientVoice.new(parts)
  parts.presence = Presence.new(parts)
  parts.requests = Requests.new(parts)
  parts.chat = ClientChat.new(parts)
  parts.follower = Follower.new(parts)
  parts.controls = Controls.new()
  parts.screen = ScreenBuilder.new(parts)
  return parts
end

--- Adds the entries that the core calls.
---@param client mw.Client
---@param entries mw.Entries
local function add_core_entries(client, entries)
  function entries.challenged(id, payload) client.uplink:prove_password(id, payload) end

  function entries.opened(id)
    client.uplink:opened(id)
    client.follower:opened()
  end

  function entries.closed(id, reason, detail)
    local final = client.follower:closed(reason, detail)
    if final then client.uplink:closed(id, final, detail) end
  end

  function entries.standby_packet(id, packet) control.dispatch(id, packet, Follower.messages, client.follower) end

  function entries.control(id, body) control.dispatch(id, body, messages, client) end

  function entries.download(_, chunk)
    client.fetcher:receive(chunk)
    client.mods:report_when_fetched()
  end

  function entries.joined(id) client.presence:joined(id) end

  function entries.left(id, why)
    client.voice:forget(id)
    client.presence:left(id, why)
  end

  function entries.speech_started(id) client.voice:announce(id, true) end

  function entries.speech_ended(id) client.voice:announce(id, false) end

  function entries.applied() client.presence:flush() end

  function entries.answer(token, name, reply, reason, why) client.requests:answered(token, name, reply, reason, why) end

  function entries.refused(_, what, reason) client.requests:warn_unhandled(nil, what, reason) end

  function entries.commit() client.storage:commit() end

  --- A client that has missed ticks need do nothing, because its clock follows the server's.
  function entries.skipped() end
end

--- Adds the entries that the host calls.
---@param client mw.Client
---@param entries mw.Entries
local function add_host_entries(client, entries)
  function entries.stop()
    local peer = client.uplink.peer
    if client.uplink.is_cut_off and client.uplink.phase ~= "closed" and not connection.facts(peer) then
      return entries.closed(peer, "quit", "") -- it is between two calls
    end
    client.error_reporter:flush(true)
    connection.close(peer, "quit", "")
  end

  --- The host could not join the server that a "move" named.
  function entries.stay(why) client.uplink:send("stay", hide_paths(why, client.uplink.options, 500)) end

  function entries.line(line) client.chat:submit(line) end

  function entries.translate(given) return client.translator:show(given) end

  function entries.has_chat() return client.chat:is_available() end

  function entries.screen() return client.screen:build() end

  function entries.action(slot, number, ...) return client.screen:act(slot, number, ...) end

  function entries.key(key, is_down) client.controls:set_key(key, is_down) end

  function entries.pointer(slot, panel, x, y, pressed)
    local mod = panel and client.running.by_slot[slot]
    client.controls:set_pointer(mod and mod.name, panel, x, y, pressed)
  end

  function entries.request(token, name, fields, down) return client.requests:send(token, name, fields, down) end

  function entries.mutes() return client.voice:mutes() end

  function entries.inherit_mutes(mutes) client.voice:inherit(mutes) end

  entries.voice_counts = playback.counts

  function entries.phase() return client.uplink.phase end

  function entries.me() return client.running.me and roster.player(client.running.me) end
end

---@param word string a name, in any spelling
---@return userdata? player
local function find_online(word) return find_named(roster.players(), word) end

---@param client mw.Client
---@return mw.Services
local function make_services(client)
  local services = {}

  function services.show(_, kind, message, style) client.outbox:push { type = kind, text = message, style = style } end

  function services.is_down(_, key) return client.controls:is_down(key) end

  function services.pointer(mod) return client.controls:pointer_for(mod) end

  function services.store(mod, verb, ...) return client.storage:call(mod, verb, ...) end

  --- The search is Moonwire's work, so the mod is not charged for it.
  function services.find_online(_, word) return budget.uncharged(find_online, word) end

  function services.count_machines(_, ids) return #ids end

  function services.probe_failed(mod, label, problem) client.error_reporter:add_fault(mod, problem, label) end

  function services.language(_, id) return id == client.running.me and client.translator.language or nil end

  function services.resync() client.uplink:send "resync" end

  function services.command_ended(_, _, _, reason, answer)
    if answer then client.chat:show(answer, reason and "red" or nil) end
  end

  function services.unhandled(mod, what, reason) client.requests:warn_unhandled(mod, what, reason) end

  function services.peer_allow() client.peers:count_message() end

  function services.peer_send(mod, name, data, to) client.peers:send(mod, name, data, to) end

  function services.peers(mod) return client.peers:list(mod) end

  function services.speakers() return text.sorted_keys(client.voice.speaking) end

  function services.voice_distance(_, id) return client.voice:distance(id) end

  function services.voice_gain(mod, id, gain) client.voice:set_gain(mod, id, gain) end

  return services
end

---@param node mw.Node
---@param options mw.JoinOptions
---@return mw.Role
return function(node, options)
  local client, entries = make_parts(node, options), {}
  add_core_entries(client, entries)
  add_host_entries(client, entries)

  local function start()
    client.running.traced = set_of(options.trace or {})
    if options.dir and client.uplink.scripts then
      client.fetcher:read_installed(ModFolder.new(options.dir, options.shipped))
    end
    return { key = client.uplink:open() }
  end

  local function tick()
    client.storage:commit()
    client.voice:tick()
    client.controls:tick()
    local is_fetched = client.uplink.phase == "closed" or client.fetcher:tick()
    if client.uplink.phase ~= "closed" then client.mods:report_when_fetched() end
    local is_settled = client.follower:tick()
    local is_reported = client.error_reporter:flush()
    return client.chat:flush() and is_fetched and is_settled and is_reported
  end

  return {
    parts = client,
    blobs = client.cache.blobs,
    entries = entries,
    services = make_services(client),
    start = start,
    tick = tick,
    list_error = function(mod, problem, label) client.error_reporter:add_fault(mod, problem, label) end,
  }
end
