--- The harness for a mod's specs: a real server and real clients in one process, on a virtual clock.
local Client = require "moonwire.program.harness.client"
local World = require "moonwire.program.harness.world"
local core = require "moonwire.core"
local proxy = require "moonwire.program.harness.proxy"
local text = require "moonwire.shared.text"

---@class mw.test.Options
---@field mods string[]? by default those in `files`, or else all in the folder
---@field dir string? the mods folder; by default the one that the spec's mod is in
---@field files table<string, table<string, string|false>>? for each mod, files that stand in for those on disk
---@field latency number? seconds each way
---@field jitter number? with this, `loss` or `duplicates`, packets go through ENet on a simulated network
---@field loss number? the share of datagrams, each way
---@field duplicates number?
---@field seed integer? for math.random and the network
---@field budget integer? milliseconds for each callback
---@field memory integer? MiB for each mod
---@field tick integer?
---@field max_players integer?
---@field probation integer? seconds; none by default
---@field start number? what the machine's clock reads at first, in seconds

---@class mw.test.JoinOptions
---@field account string? by default the name
---@field any_name boolean? takes a numbered name if its own is taken
---@field host boolean? passes `by host`
---@field password string?
---@field scripts boolean?
---@field moves boolean? false for a client that cannot change servers
---@field download boolean?
---@field mods string? the player's own folder of mods
---@field store string? a file for the client's mw.store
---@field cache string? a folder for downloads
---@field latency number?
---@field trace string[]? mods
---@field tap boolean? records `traffic`
---@field wait boolean? false returns before the handshake

---@class mw.test.Server: mw.test.Member
---@field options mw.test.Options
---@field secrets table<string, string> by account
---@field accounts integer
---@field joins integer
---@field stopped mw.CoreNode? holds the data until a restart succeeds
---@field port integer? on the simulated network
local Server = {}
Server.__index = Server

local test = {}

local SERVER_OPTIONS =
  "budget dir duplicates files jitter latency loss max_players memory mods probation seed start tick"
local JOIN_OPTIONS = "account any_name cache download host latency mods moves password scripts store tap trace wait"

---@param options table?
---@param known string
local function check_options(options, known)
  for key in pairs(options or {}) do
    if not (" " .. known .. " "):find(" " .. key .. " ", 1, true) then
      text.fail('there is no option "%s"; there are: %s', key, known)
    end
  end
end

--- It is part of whatever holds the core: the program, or the Lua module.
local function load_simnet()
  if package.preload["moonwire.simnet"] then return require "moonwire.simnet" end
  local path = assert(package.searchpath("moonwire.core", package.cpath))
  return assert(package.loadlib(path, "luaopen_moonwire_simnet"))()
end

---@param self mw.test.Server
---@param backup string? what to start from
local function start(self, backup)
  local options = self.options
  self.node = core.node()
  local started = self.node:call("serve", {
    host = self.world.simnet and "127.0.0.1",
    port = 0,
    dir = options.dir,
    copy_of = backup,
    budget_ms = options.budget,
    memory_mib = options.memory,
    has_player = true,
    virtual_clock = true,
    mods = options.mods,
    overlays = options.files,
    secret = ("server"):rep(6):sub(1, 32),
    seed = options.seed,
    tick_hz = options.tick,
    max_players = options.max_players,
    probation = options.probation or 0,
    shipped = package.loaded["moonwire.test.shipped"],
  })
  self.port = started.address and tonumber(started.address:match "%d+$") --[[@as integer]]
  table.insert(self.world.members, 1, self)
  self.world:advance(0)
end

---@param options mw.test.Options?
---@return mw.test.Server
function test.server(options)
  collectgarbage() -- the nodes of earlier specs weigh nothing, as far as Lua can tell
  check_options(options, SERVER_OPTIONS)
  local own = { budget = 500, seed = 1, tick = 30, latency = 0, files = {} }
  for key, value in pairs(options or {}) do
    own[key] = value
  end
  local files = {}
  for mod, overlay in pairs(own.files) do
    files[mod] = {}
    for path, contents in pairs(overlay) do
      files[mod][path] = contents
    end
  end
  own.files, own.mods = files, own.mods or text.sorted_keys(files)
  if type(own.mods) ~= "table" then error('"mods" is a list, as in mods = { "seats" }', 0) end
  own.dir = own.dir
    or debug.getinfo(2, "S").source:match "^@(.*)/[^/]+/spec/[^/]+$"
    or package.loaded["moonwire.test.folder"]
    or "mods"
  local self = setmetatable(
    { options = own, world = World.new(own.tick, own.start or 1), log = {}, secrets = {}, accounts = 0, joins = 0 },
    Server
  )
  self.world.simnet = (own.jitter or own.loss or own.duplicates) and load_simnet()
  start(self)
  return self
end

--- Connects a player, and waits until they are ready or turned away. The same name is the same account.
---@param name string
---@param options mw.test.JoinOptions?
---@return mw.test.Client
function Server:join(name, options)
  if getmetatable(self) ~= Server then error("write server:join, with a colon", 0) end
  check_options(options, JOIN_OPTIONS)
  options = options or {}
  local account, world = options.account or name, self.world
  if not self.secrets[account] then
    self.accounts = self.accounts + 1
    self.secrets[account] = ("%16d%16s"):format(self.accounts, "")
  end
  local node, link = core.node(), self.options
  local latency = options.latency or link.latency or 0
  self.joins, world.latency_s = self.joins + 1, math.max(world.latency_s, latency + (link.jitter or 0))
  if world.simnet then
    world.simnet.set_link(
      latency,
      link.jitter or 0,
      link.loss or 0,
      link.duplicates or 0,
      link.seed * 1000003 + self.joins * 7919
    )
  end
  if options.tap then node:call "tap" end
  local joined = node:call("join", {
    host = self.port and "127.0.0.1",
    port = self.port,
    trace = options.trace,
    name = name,
    any_name = options.any_name,
    password = options.password,
    secret = self.secrets[account],
    scripts = options.scripts,
    moves = options.moves ~= false,
    download = options.download,
    dir = options.mods,
    cache = options.cache,
    budget_ms = link.budget,
    memory_mib = link.memory,
    database = options.store,
    seed = self.options.seed + self.accounts,
  })
  if options.host then self.node:call("host", joined.key) end
  if not world.simnet then core.pair(self.node, node, math.floor(latency * 1e9)) end

  local client = setmetatable({ name = name, node = node, world = world, asked = 0 }, Client)
  client.log, client.chat, client.toasts, client.answers, client.traffic = {}, {}, {}, {}, {}
  table.insert(world.members, client)
  if options.wait ~= false then
    world:wait_for(name .. " to join", function() return client.ready or client.closed end)
    world:settle(1)
  end
  return client
end

---@param seconds number
function Server:advance(seconds) self.world:advance(seconds) end

--- Gives the server an operator's command, and lets no time pass.
---@param line string
---@return string? text nil if it failed
---@return table|string data what `--json` shows, or why it failed
function Server:command(line)
  local result = proxy.call(self.node, "ctl", text.words(line))
  self.world:listen()
  if result.ok then return result.text, result.data end
  return nil, result.text
end

--- `command`, and then time for the clients to catch up with it.
---@param line string
---@return string? text
---@return table|string data
function Server:ctl(line)
  local output, data = self:command(line)
  if output and (line:find "^%l*load" or line:find "^rollback") then
    self.world:settle(1)
    for _, member in ipairs(self.world.members) do
      local live = member ~= self and not member.paused and not member.closed
      if live then self.world:wait_for("a download", function() return not member.node:call("screen").progress end) end
    end
    self.world:settle(1)
  end
  self.world:settle(1)
  return output, data
end

--- Changes a mod's files as the server sees them, leaving the disk alone. `false` removes a file.
---@param mod string
---@param files table<string, string|false>
function Server:edit(mod, files)
  local overlay = self.options.files[mod] or {}
  for path, contents in pairs(files) do
    overlay[path] = contents
  end
  self.options.files[mod] = overlay
  self.node:call("overlay", mod, overlay)
end

---@param self mw.test.Server
---@param line string
local function must(self, line)
  local output, problem = self:ctl(line)
  return output or error(problem, 0)
end

--- Raises if the reload is refused.
---@param mod string
---@param files table<string, string|false>?
function Server:reload(mod, files)
  self:edit(mod, files or {})
  return must(self, "reload " .. mod)
end

---@param mod string
function Server:rollback(mod) return must(self, "rollback " .. mod) end

--- Stops the server, and starts it again on what it saved. Its players are disconnected, and may join again.
--- If that raises, the data is as it was, and `restart` can be tried again.
---@param mod string? with `files`: an edit that is made while it is stopped
---@param files table<string, string|false>?
function Server:restart(mod, files)
  local path = os.tmpname()
  local _ <close> = setmetatable({}, { __close = function() os.remove(path) end })
  if not self.stopped then
    self.node:call "stop"
    self.world:settle(1)
    self.world:remove(self)
  end
  self.stopped = self.stopped or self.node
  os.remove(path)
  assert(self.stopped:call("ctl", { "backup", path }).ok)
  if mod then self:edit(mod, files or {}) end
  start(self, path)
  self.stopped:close()
  self.stopped = nil
end

--- From now on, a script error that contains this text does not fail the spec.
---@param part string
function Server:expect_error(part) table.insert(self.world.expected, part) end

--- Calls a function after every update of the nodes, to check what must always hold.
---@param check fun()?
function Server:each_step(check) self.world.on_step = check end

Server.entity, Server.entities, Server.local_id = Client.entity, Client.entities, Client.local_id

--- An online player, as the server knows them.
---@param name string
---@return table?
function Server:player(name)
  for _, player in ipairs(proxy.call(self.node, "players")) do
    if player.name == name then return player end
  end
end

---@return number seconds of game time
function Server:now() return self.node:call "now" end

return test
