--- Makes a server's parts, in the order in which they depend on each other. mods/parts.lua explains the pattern.
local Absentees = require "moonwire.node.server.absentees"
local Access = require "moonwire.node.server.access"
local Accounts = require "moonwire.node.server.accounts"
local Activation = require "moonwire.node.server.activation"
local Assets = require "moonwire.node.server.assets"
local Bans = require "moonwire.node.server.bans"
local Chat = require "moonwire.node.server.chat"
local Chores = require "moonwire.node.store.chores"
local Clock = require "moonwire.node.server.clock"
local Dates = require "moonwire.node.server.dates"
local Deploy = require "moonwire.node.server.deploy"
local DeployLog = require "moonwire.node.server.deploy_log"
local Downloads = require "moonwire.node.server.downloads"
local Edits = require "moonwire.node.server.edits"
local HeadStart = require "moonwire.node.server.head_start"
local Hello = require "moonwire.node.server.hello"
local Jobs = require "moonwire.node.server.fleet.jobs"
local Joins = require "moonwire.node.server.joins"
local Lobby = require "moonwire.node.server.lobby"
local LoneLink = require "moonwire.node.server.fleet.lone_link"
local ModOverrides = require "moonwire.node.server.overrides"
local Moderation = require "moonwire.node.server.moderation"
local Moves = require "moonwire.node.server.fleet.moves"
local Offers = require "moonwire.node.server.offers"
local Passes = require "moonwire.node.server.passes"
local Password = require "moonwire.node.server.password"
local PeerRelay = require "moonwire.node.server.peers"
local Probation = require "moonwire.node.server.probation"
local Recorder = require "moonwire.node.server.recording.recorder"
local Relayout = require "moonwire.node.server.relayout"
local Restore = require "moonwire.node.server.restore"
local SavedBuilds = require "moonwire.node.server.saved_builds"
local SavedOptions = require "moonwire.node.server.saved_options"
local Saves = require "moonwire.node.server.saves"
local Saving = require "moonwire.node.server.saving"
local ScriptErrors = require "moonwire.node.server.script_errors"
local Secrets = require "moonwire.node.server.secrets"
local Sessions = require "moonwire.node.server.sessions"
local SharedData = require "moonwire.node.server.fleet.shared_data"
local Sources = require "moonwire.node.server.sources"
local Subscriptions = require "moonwire.node.server.subscriptions"
local Ticks = require "moonwire.node.server.ticks"
local Topics = require "moonwire.node.server.fleet.topics"
local WebRequests = require "moonwire.node.server.web.requests"
local copy = require "moonwire.node.base.copy"
local crypto = require "moonwire.crypto"
local network = require "moonwire.sys.network"
local options = require "moonwire.shared.options"
local text = require "moonwire.text"

---@class mw.Server: mw.Node
---@field key string its public key, in hex
---@field address string? where it listens
---@field dashboard_url string? if the host serves one
---@field has_program boolean? the host is the moonwire program
---@field ticks mw.Ticks
---@field absentees mw.Absentees
---@field accounts mw.Accounts
---@field deploy_log mw.DeployLog
---@field recorder mw.Recorder
---@field replay mw.Replay? on a server that plays a recording
---@field script_errors mw.ScriptErrors
---@field bans mw.Bans
---@field passes mw.Passes
---@field password mw.Password
---@field options mw.SavedOptions
---@field access mw.Access
---@field sessions mw.Sessions
---@field moderation mw.Moderation
---@field lobby mw.Lobby
---@field clock mw.Clock
---@field dates mw.Dates
---@field chores mw.Chores
---@field saving mw.Saving
---@field blobs mw.Blobs
---@field saved_builds mw.SavedBuilds
---@field offers mw.Offers
---@field subscriptions mw.Subscriptions
---@field downloads mw.Downloads
---@field hello mw.Hello
---@field peers mw.PeerRelay
---@field chat mw.Chat
---@field joins mw.Joins
---@field relayout mw.Relayout
---@field saves mw.Saves
---@field restore mw.Restore
---@field sources mw.Sources
---@field head_start mw.HeadStart
---@field overrides mw.ModOverrides
---@field probation mw.Probation
---@field assets mw.Assets
---@field activation mw.Activation
---@field deploy mw.Deploy
---@field edits mw.Edits
---@field secrets mw.Secrets
---@field web_requests mw.WebRequests
---@field jobs mw.Jobs
---@field link mw.FleetLink
---@field shared_data mw.SharedData
---@field topics mw.Topics
---@field moves mw.Moves
---@field migration mw.Migration made by init.lua, since it starts and stops the rest
---@field member mw.Member? if it is in a fleet

--- A server that is given no name in its fleet takes its own name if that will do, or else the start of its key.
---@param server mw.Server
---@param given mw.ServeOptions
---@return string
local function fleet_name(server, given)
  if given.fleet ~= true then return tostring(given.fleet) end
  local derived = given.name and given.name:lower():gsub("%s+", "-")
  return options.is_fleet_name(derived) and derived or server.key:sub(1, 8)
end

---@param given mw.ServeOptions
---@return mw.WriterMode
local function writer_mode(given)
  if given.stepped_disk then return "stepped" end
  return (given.writer_thread == false or given.virtual_clock) and "inline" or "thread"
end

---@param server mw.Server
---@param given mw.ServeOptions
---@param Member mw.Member?
local function add_fleet(server, given, Member)
  server.jobs = Jobs.new(server)
  server.link = Member and Member.new_link(server, fleet_name(server, given)) or LoneLink.new(server)
  server.shared_data = SharedData.new(server)
  server.topics = Topics.new(server)
  server.moves = Moves.new(server)
  server.member = Member and Member.new(server)
end

---@param node mw.Node
---@param given mw.ServeOptions
---@param Member mw.Member? the class, if the server is to join a fleet
---@return mw.Server
return function(node, given, Member)
  given.secret = given.secret or crypto.random()
  local public_key = network.identify(true, given.secret)
  local server = copy(node) --[[@as mw.Server]]
  server.key, server.has_program = text.hex(public_key), given.has_program
  server.ticks = Ticks.new(server)
  server.absentees = Absentees.new()

  server.sessions = Sessions.new(server)
  server.accounts = Accounts.new(server, given.reserve_names ~= false)
  server.deploy_log = DeployLog.new(server)
  server.recorder = Recorder.new(server)
  server.script_errors = ScriptErrors.new(server)
  server.bans = Bans.new()
  server.passes = Passes.new(given.secret)
  server.password = Password.new(server, public_key, given.virtual_clock == true)
  server.options = SavedOptions.new(server)
  server.access = Access.new(server)
  server.moderation = Moderation.new(server)
  server.clock = Clock.new(server)
  server.dates = Dates.new(server, given)
  server.chores = Chores.new(not given.virtual_clock and (given.tick_hz or server.running.tick_hz) or nil)
  server.saving = Saving.new(server, writer_mode(given))
  server.lobby = Lobby.new(server, public_key)

  server.blobs = Assets.new_store(server, given.database)
  server.saved_builds = SavedBuilds.new(server)
  server.offers = Offers.new(server)
  server.subscriptions = Subscriptions.new(server)
  server.downloads = Downloads.new(server)
  server.hello = Hello.new(server)
  server.peers = PeerRelay.new(server)
  server.chat = Chat.new(server)
  server.joins = Joins.new(server)

  server.relayout = Relayout.new(server)
  server.saves = Saves.new(server)
  server.restore = Restore.new(server)
  server.sources = Sources.new(server, given)
  server.head_start = HeadStart.new(server)
  server.overrides = ModOverrides.new(server)
  server.probation = Probation.new(server)
  server.assets = Assets.new(server)
  server.activation = Activation.new(server)
  server.deploy = Deploy.new(server)
  server.edits = Edits.new(server)
  server.secrets = Secrets.new(server)
  server.web_requests = WebRequests.new(server, given.stubs_fetch)

  add_fleet(server, given, Member)
  return server
end
