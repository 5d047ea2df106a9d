--- The server of a spec: a real node, which a spec drives as an operator would.
local Client = require "moonwire.program.harness.client"
local World = require "moonwire.program.harness.world"
local core = require "moonwire.core"
local date = require "moonwire.shared.date"
local fetch = require "moonwire.program.harness.fetch"
local language = require "moonwire.shared.language"
local migration = require "moonwire.program.harness.migration"
local on_close = require "moonwire.shared.on_close"
local paths = require "moonwire.shared.paths"
local proxy = require "moonwire.program.harness.proxy"
local text = require "moonwire.text"
local voice = require "moonwire.program.harness.voice"

---@class mw.test.JoinOptions
---@field account string? by default the name
---@field any_name boolean? takes a numbered name if its own is taken
---@field host boolean? passes `by host`
---@field id integer? the player's, if it must be this
---@field language string?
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
---@field fetches mw.WebRequest[] the web requests that its mods have sent
---@field secret string its key
---@field reigns integer? how many standbys the game has had
---@field offered_by mw.test.Client? on a standby: who offered it
---@field next_host mw.test.Server? the standby
---@field stopped mw.CoreNode? holds the data until a restart succeeds
---@field shipped string? the folder of installed mods
---@field port integer? on the simulated network
local Server = {}
Server.__index = Server

local SERVER_OPTIONS = "budget dir duplicates early fetch files jitter latency loss max_players memory mods now "
  .. "probation reserve_names seed start tick utc"
local JOIN_OPTIONS =
  "account any_name cache download host id language latency mods moves password scripts store tap trace wait"

---@param options table?
---@param known string
local function check_options(options, known)
  for key in pairs(options or {}) do
    if not text.word_set(known)[key] then text.fail('there is no option "%s"; there are: %s', key, known) end
  end
end

--- Loads the simulated network from the binary that holds the core, which is either the program or the Lua module.
local function load_simnet()
  if package.preload["moonwire.simnet"] then return require "moonwire.simnet" end
  local path = assert(package.searchpath("moonwire.core", package.cpath))
  return assert(package.loadlib(path, "luaopen_moonwire_simnet"))()
end

---@param self mw.test.Server
---@param more table further options of its node
local function start(self, more)
  local options = self.options
  local serving = {
    host = self.world.simnet and "127.0.0.1",
    port = 0,
    dir = options.dir,
    budget_ms = options.budget,
    memory_mib = options.memory,
    has_player = true,
    virtual_clock = true,
    answers_only_at_ticks = not options.early,
    utc = self.world:utc(),
    game_s = options.now,
    fetch = options.fetch,
    stubs_fetch = true,
    mods = options.mods,
    overlays = options.files,
    secret = self.secret,
    seed = options.seed,
    tick_hz = options.tick,
    max_players = options.max_players,
    reserve_names = options.reserve_names,
    probation = options.probation or 0,
    shipped = self.shipped,
  }
  for key, value in pairs(more) do
    serving[key] = value
  end
  self.node = core.node()
  local started = self.node:call("serve", serving)
  self.port = started.address and tonumber(started.address:match "%d+$") --[[@as integer]]
  table.insert(self.world.members, 1, self)
  self.world:advance(0)
end

--- Fills in the defaults. The files are copied, since `Server:edit` changes them and specs share such tables.
---@param given mw.test.Options?
---@param dir string
---@return mw.test.Options
local function complete_options(given, dir)
  check_options(given, SERVER_OPTIONS)
  local options = { budget = 500, seed = 1, tick = 30, latency = 0, files = {}, dir = dir }
  for key, value in pairs(given or {}) do
    options[key] = value
  end
  fetch.check_hosts(options.fetch)
  local files = {}
  for mod, overlay in pairs(options.files) do
    files[mod] = {}
    for path, contents in pairs(overlay) do
      files[mod][path] = contents
    end
  end
  options.files, options.mods = files, options.mods or text.sorted_keys(files)
  if type(options.mods) ~= "table" then error('"mods" is a list, as in mods = { "seats" }', 0) end
  return options
end

---@param given mw.test.Options?
---@param dir string the mods folder, unless the options name one
---@param shipped string?
---@return mw.test.Server
function Server.new(given, dir, shipped)
  local options = complete_options(given, dir)
  local self =
    setmetatable({ options = options, shipped = shipped, log = {}, secrets = {}, accounts = 0, joins = 0 }, Server)
  self.world = World.new(options.tick, options.start or 1, date.seconds(options.utc or date.VIRTUAL_START_S))
  self.world.simnet = (options.jitter or options.loss or options.duplicates) and load_simnet()
  self.fetches = self.world.fetches
  self.secret = ("server"):rep(6):sub(1, 32)
  start(self, {})
  return self
end

--- The secret key of a named account, which is the same in every run.
---@param self mw.test.Server
---@param account string
---@return string
local function secret_of(self, account)
  if not self.secrets[account] then
    self.accounts = self.accounts + 1
    self.secrets[account] = ("%16d%16s"):format(self.accounts, "")
  end
  return self.secrets[account]
end

--- Sets the delay and the faults of the link that the next client will get.
---@param self mw.test.Server
---@param latency number
local function prepare_link(self, latency)
  local link, world = self.options, self.world
  self.joins, world.latency_s = self.joins + 1, math.max(world.latency_s, latency + (link.jitter or 0))
  if not world.simnet then return end
  local seed = link.seed * 1000003 + self.joins * 7919
  world.simnet.set_link(latency, link.jitter or 0, link.loss or 0, link.duplicates or 0, seed)
end

--- Like `World:wait_for`, but the time limit starts again for as long as a client's download moves on.
---@param client mw.test.Member
---@param what string
---@param is_done fun(): any
local function wait_with_downloads(client, what, is_done)
  local function received() return (client.node:call("screen").progress or {}).received end
  local next_check_ns, last = client.world.now_ns, nil
  local function has_moved()
    if client.world.now_ns < next_check_ns + 10 ^ 9 then return false end
    local before = last
    next_check_ns, last = client.world.now_ns, received()
    return last ~= before
  end
  while not is_done() do
    client.world:wait_for(what, function() return is_done() or has_moved() end)
  end
end

--- Connects a player, and waits until they are ready or turned away. The same name is the same account.
---@param name string
---@param options mw.test.JoinOptions?
---@return mw.test.Client
function Server:join(name, options)
  if getmetatable(self) ~= Server then error("write server:join, with a colon", 0) end
  check_options(options, JOIN_OPTIONS)
  options = options or {}
  local node, world, secret = core.node(), self.world, secret_of(self, options.account or name)
  local latency = options.latency or self.options.latency or 0
  prepare_link(self, latency)
  node:call("tap", not options.tap and voice.CHANNEL or nil)
  local joined = node:call("join", {
    host = self.port and "127.0.0.1",
    port = self.port,
    trace = options.trace,
    name = name,
    language = options.language
      and (language.parse(options.language) or text.fail('"%s" is no language', options.language)),
    any_name = options.any_name,
    password = options.password,
    secret = secret,
    scripts = options.scripts,
    moves = options.moves ~= false,
    download = options.download,
    dir = options.mods,
    cache = options.cache,
    budget_ms = self.options.budget,
    memory_mib = self.options.memory,
    database = options.store,
    seed = self.options.seed + self.accounts,
  })
  if options.id then self.node:call("reserve_account", joined.key, name, options.id) end
  if options.host then self.node:call("host", joined.key) end
  if not world.simnet then core.pair(self.node, node, math.floor(latency * 1e9)) end

  local client = Client.new(name, node, world)
  client.is_host, client.secret = options.host, secret
  table.insert(world.members, client)
  if options.wait ~= false then
    wait_with_downloads(client, name .. " to join", function() return client.ready or client.closed end)
    world:settle(1)
  end
  return client
end

---@param seconds number
function Server:advance(seconds) self.world:advance(seconds) end

--- Gives the server an operator's command, and lets no time pass.
---@param line string|string[] or its words
---@return string? text nil if it failed
---@return table|string data what `--json` shows, or why it failed
function Server:command(line)
  local result = proxy.call(self.node, "ctl", type(line) == "table" and line or self.node:call("split_ctl", line))
  self.world:deliver_notices()
  if result.ok then return result.text, result.data end
  return nil, result.text
end

--- Like `command`, and then lets time pass until the clients have caught up, downloads included.
---@param line string|string[]
---@return string? text
---@return table|string data
function Server:ctl(line)
  local output, data = self:command(line)
  local name = tostring(type(line) == "table" and line[1] or line)
  if output and (name:find "^%l*load" or name:find "^rollback") then
    self.world:settle(1)
    for _, member in ipairs(self.world.members) do
      local live = getmetatable(member) == Client and not member.paused and not member.closed
      local function is_done() return member.closed or not member.node:call("screen").progress end
      if live then wait_with_downloads(member, "a download", is_done) end
    end
    self.world:settle(1)
  end
  self.world:settle(1)
  return output, data
end

--- Runs Lua in a mod on the server, as `ctl eval` does, and returns its results. Raises if it fails.
---@param mod string
---@param code string
---@return any ...
function Server:eval(mod, code)
  local output, data = self:ctl { "eval", mod, code }
  if not output then error(data, 2) end
  return table.unpack(data.values, 1, data.count)
end

--- Like `eval`, but it passes values to the code, returns one result, and lets no time pass.
---@param mod string
---@param code string
---@param ... any
---@return any
function Server:run(mod, code, ...)
  local result = proxy.call(self.node, "run", mod, code, ...)
  self.world:deliver_notices()
  return result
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
local function ctl_or_raise(self, line)
  local output, problem = self:ctl(line)
  return output or error(problem, 0)
end

--- Raises if the reload is refused.
---@param mod string
---@param files table<string, string|false>?
function Server:reload(mod, files)
  self:edit(mod, files or {})
  return ctl_or_raise(self, "reload " .. mod)
end

---@param mod string
function Server:rollback(mod) return ctl_or_raise(self, "rollback " .. mod) end

--- Stops the server, and starts it again on what it saved. Its players are disconnected, and may join again.
--- If that raises, the data is as it was, and `restart` can be tried again.
---@param mod string? with `files`: an edit that is made while it is stopped
---@param files table<string, string|false>?
function Server:restart(mod, files)
  local path = paths.clean(os.tmpname())
  local _ <close> = on_close(function() os.remove(path) end)
  if self.next_host then error("a server that has a standby hands over when it stops; use handover or crash", 0) end
  if not self.stopped then
    self.node:call "stop"
    self.world:settle(1)
    self.world:remove(self)
  end
  self.stopped = self.stopped or self.node
  os.remove(path)
  assert(self.stopped:call("ctl", { "backup", path }).ok)
  if mod then self:edit(mod, files or {}) end
  start(self, { copy_of = path })
  self.stopped:close()
  self.stopped = nil
end

--- Gives the server a standby, unless it has one, and waits until that counts. From then on every new link of the spec
--- goes through ENet on a simulated network.
---@param player mw.test.Client? who offers it, and will then pass `by host`
---@return mw.test.Server standby
function Server:standby(player)
  if player ~= nil and getmetatable(player) ~= Client then error("standby takes a player that join returned", 2) end
  if self.next_host then return self.next_host end
  self.world.simnet = self.world.simnet or load_simnet()
  self.world.simnet.set_time(self.world.now_ns)
  self.port = self.port or self.node:call("listen", "127.0.0.1", 0)
  self.reigns = (self.reigns or 0) + 1
  prepare_link(self, self.options.latency)
  local standby = setmetatable({ options = self.options, shipped = self.shipped, world = self.world, log = {} }, Server)
  standby.secret, standby.offered_by = ("standby %24d"):format(self.reigns), player
  local host = { direct = { host = "127.0.0.1", port = self.port } }
  start(standby, { standby_for = host, player_secret = player and player.secret })
  migration.accept(self, standby)
  return standby
end

Server.handover, Server.crash = migration.hand_over, migration.crash

--- From now on, a script error that contains this text does not fail the spec.
---@param part string
function Server:expect_error(part) table.insert(self.world.expected, part) end

--- Returns what `ctl errors --json` lists.
---@param mod string?
---@return mw.ScriptError[]
function Server:errors(mod)
  local output, data = self:command("errors " .. (mod or ""))
  return output and data.errors or error(data, 0)
end

--- Sets the function that answers `mw.fetch` in place of the network.
---@param stub mw.test.FetchStub?
function Server:stub_fetch(stub) self.world.fetch_stub = stub end

--- Calls a function after every update of the nodes, to check what must always hold.
---@param check fun()?
function Server:each_step(check) self.world.on_step = check end

Server.entity, Server.entities, Server.local_id = Client.entity, Client.entities, Client.local_id
for _, name in ipairs(Client.QUERIES) do
  Server[name] = Client[name]
end

Server.room = Client.room

--- Does what `mw.place` does, and waits until the clients have heard of it.
---@param subject table an entity, a player or their client
---@param room table?
function Server:place(subject, room)
  proxy.call(self.node, "place", Client.subject_of(subject), room)
  self.world:settle(1)
end

--- Finds an online player by name.
---@param name string
---@return table?
function Server:player(name)
  for _, player in ipairs(proxy.call(self.node, "players")) do
    if player.name == name then return player end
  end
end

---@return number seconds of game time
function Server:now() return self.node:call "now" end

---@return integer seconds since 1970, as `mw.utc` has them
function Server:utc() return math.floor(self.world:utc()) end

--- Sets the date. Game time stays as it is, so no timer runs.
---@param utc number|table seconds since 1970, or a table as for `mw.utc`
function Server:set_utc(utc) self.world:set_utc(date.seconds(utc)) end

return Server
