--- The client's role: one connection, what the server says on it, and the screen that the mods describe.
local bucket = require "moonwire.node.bucket"
local budget = require "moonwire.sys.budget"
local cache = require "moonwire.node.client.cache"
local commands = require "moonwire.node.commands"
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.control"
local crypto = require "moonwire.crypto"
local database = require "moonwire.node.store.database"
local db = require "moonwire.sys.db"
local defaults = require "moonwire.shared.wording"
local errors = require "moonwire.node.errors"
local fetch = require "moonwire.node.client.fetch"
local goodbye = require "moonwire.node.client.goodbye"
local inspect = require "moonwire.node.inspect"
local invite = require "moonwire.shared.invite"
local mods = require "moonwire.node.client.mods"
local names = require "moonwire.shared.names"
local network = require "moonwire.sys.network"
local outbox = require "moonwire.node.outbox"
local pace = require "moonwire.node.pace"
local password = require "moonwire.node.password"
local peers = require "moonwire.node.client.peers"
local plain = require "moonwire.sys.plain"
local roster = require "moonwire.sys.roster"
local rpc = require "moonwire.sys.rpc"
local running = require "moonwire.node.mods.running"
local text = require "moonwire.shared.text"
local time = require "moonwire.sys.time"
local values = require "moonwire.node.store.values"
local vms = require "moonwire.sys.vms"
local watching = require "moonwire.node.watching"

local MAX_HELD_LINES, MAX_UNHANDLED = 1000, 200

---@class mw.JoinOptions
---@field name string
---@field host string? with `port`, the server; without, the host pairs the node with one in memory
---@field port integer?
---@field relay mw.Address? with `server_key`: where the server has a room
---@field pass string? from an invite
---@field moves boolean? the host follows the notices "move" and "stay"
---@field secret string? the player's key; a new one by default
---@field password string?
---@field server_key string? refuse a server with any other; the start of a key will do
---@field cache string? a folder for downloads
---@field dir string? the player's own mods
---@field only string[]? of those, the client-only ones to run; all by default
---@field database string? the file for mw.store; without one nothing outlives the node
---@field scripts boolean? false runs none
---@field download boolean? false fetches none
---@field any_name boolean? if the name is taken, the server may add a number to it
---@field trace string[]? mods to trace
---@field budget_ms integer? for each callback
---@field memory_mib integer? for each mod
---@field seed integer?

---@class mw.ModScreen
---@field panels {title: string, widgets: table[], slot: integer?}[]
---@field keys {key: string, label: string, action: integer, slot: integer?}[]

---@class mw.Screen: mw.ModScreen
---@field phase "connecting"|"loading"|"playing"|"closed"
---@field server string? its name
---@field scripts boolean
---@field progress {received: integer, size: integer}?
---@field players {name: string, ping: integer, me: boolean}[]

local entries, services, from_server = {}, peers.services, peers.from_server

local phase, peer, scripts = "connecting", 1, true
local target = {} ---@type mw.Target
local server_key, server_name, database_path ---@type string?, string?, string?
local greeting, own_key = {}, "" ---@type table, string
local own_password ---@type string?
local connect ---@type fun(): integer?, string?
local held_lines = {} ---@type string[] typed before `ready`, or faster than the server takes them
local may_send_line = bucket(8, 30) -- below the server's limit, so that a paste loses nothing
local comings_and_goings = {} ---@type any[][] held until the batch's state is applied
local last_screens = {} ---@type table<string, mw.ModScreen> shown while a new generation waits for its state
local unhandled, unhandled_count = {}, 0 ---@type table<string, true>, integer

---@param options mw.JoinOptions
---@return {key: string}
local function start(options)
  scripts, cache.dir, fetch.allowed = options.scripts ~= false, options.cache, options.download ~= false
  for _, name in ipairs(options.trace or {}) do
    running.traced[name] = true
  end
  database_path, mods.only = options.database, options.only and {}
  for _, name in ipairs(options.only or {}) do
    mods.only[name] = true
  end
  if options.dir and scripts then mods.read_installed(options.dir) end
  greeting = {
    name = text.cut(options.name, 200),
    scripts = scripts,
    any_name = options.any_name,
    pass = options.pass,
    moves = options.moves,
  }
  own_password, own_key =
    options.password, network.identify(false, options.secret or crypto.random(), options.server_key)
  network.set_greeting(plain.encode("greeting", greeting))
  time.set_tick(running.tick_hz)
  local direct, relay = options.host and { host = options.host, port = options.port }, options.relay
  target = { direct = direct, relay = relay, key = options.server_key }
  if direct or relay then
    function connect()
      if relay then return network.call_room(relay.host, relay.port, options.host, options.port) end
      return network.connect(options.host, options.port)
    end
    local ok, problem = connect()
    if not ok then text.fail("cannot connect to %s: %s", invite.describe(target), problem) end
  end
  return { key = text.hex(own_key) }
end

---@param message string
---@param style string?
local function show_line(message, style) outbox.push { type = "chat", text = message, style = style } end

-- From the server

function from_server.name(_, name)
  control.require(control.is_text(name, 200), "a malformed name")
  server_name = name
end

function from_server.welcome(_, id, tick_hz, offers)
  local sound = phase == "connecting" and math.type(id) == "integer" and roster.player(id)
  control.require(sound and math.type(tick_hz) == "integer" and tick_hz >= 1 and tick_hz <= 1000, "a malformed welcome")
  phase, running.me, running.tick_hz = "loading", id, tick_hz
  time.set_tick(tick_hz)
  mods.accept_offers(offers)
  if not scripts then return end
  local lacking = not fetch.allowed and mods.lacking(peer) or {}
  if not lacking[1] then return mods.pursue(peer) end
  connection.close(
    peer,
    "mods",
    "Downloads are off, and the server needs mods that you lack:\n" .. table.concat(lacking, "\n")
  )
end

function from_server.mods(_, offers)
  control.require(phase ~= "connecting", "a list of mods before the welcome")
  mods.accept_offers(offers)
  if scripts then mods.pursue(peer) end
end

from_server["hello?"] = function() from_server.mods(nil, mods.offers) end

function from_server.live(_, name, serial)
  mods.live(peer, name, serial)
  if phase == "playing" then peers.announce(peer, mods.started) end
end

function from_server.pace(_, speed, paused, game_s, tick_s)
  local sound = type(speed) == "number" and speed > 0 and type(game_s) == "number" and type(tick_s) == "number"
  control.require(sound and math.abs(speed + game_s + tick_s) < math.huge, "a malformed clock")
  pace.set(speed, paused == true, game_s, tick_s)
end

function from_server.ready()
  control.require(phase == "loading", "a misplaced ready")
  phase = "playing"
  connection.gate(peer, 0, "open")
  mods.start_own()
  peers.announce(peer, mods.started)
  for name in pairs(running.traced) do
    if not running.by_name[name] then outbox.log("warn", nil, ("there is no mod %s here to trace"):format(name)) end
  end
  watching.check()
  outbox.push { type = "ready", server = server_name }
  running.fire "ready"
end

function from_server.tell(_, message, style)
  control.require(control.is_text(message, 8000) and control.is_text(style or "", 32), "a malformed line")
  show_line(message, style)
end

--- An input was refused.
function from_server.denied(_, name, reason, why)
  control.require(
    control.is_text(name, 400) and control.is_text(reason, 32) and control.is_text(why, 2048),
    "a malformed denial"
  )
  local mod = running.by_name[name:match "^(.*)%."]
  outbox.push {
    type = "denied",
    name = name,
    denial = { reason = reason, text = why ~= "" and why or defaults[reason] or reason },
  }
  if mod then vms.call(mod.slot, "answer", 0, name, nil, reason, why) end
end

function from_server.move(_, address, name)
  control.require(invite.read(address) and control.is_text(name, 32), "a malformed move")
  outbox.push { type = "move", address = address, name = name }
end

function from_server.stay() outbox.push { type = "stay" } end

function from_server.resynced() running.fire "resync" end

-- From the core

--- The server has a password. Only now, and only for this server's key, is a proof of it made.
---@param id integer
---@param payload string
function entries.challenged(id, payload)
  local ok, challenge = errors.catch(plain.decode, payload)
  local salt = ok and type(challenge) == "table" and challenge.salt or ""
  if not own_password or not password.is_salt(salt) then return end
  greeting.proof =
    password.prove(password.stretch(salt, password.digest(salt, own_password)), (connection.facts(id)), own_key)
  network.set_greeting(plain.encode("greeting", greeting))
end

function entries.opened(id)
  peer, server_key = id, text.hex((connection.facts(id)))
  outbox.push { type = "connected", key = server_key, route = select(5, connection.facts(id)) }
end

function entries.control(id, body) control.dispatch(id, body, from_server) end

function entries.download(id, chunk)
  fetch.receive(chunk)
  mods.proceed(id)
end

function entries.joined(id) table.insert(comings_and_goings, { "join", roster.player(id) }) end

function entries.left(id, why)
  peers.forget(id)
  table.insert(comings_and_goings, { "leave", roster.player(id), why })
end

--- A player's own data is not worth ending their game for: it is dropped, with a message, and opened afresh.
function entries.commit()
  local ok, problem = pcall(db.commit)
  if ok then return end
  outbox.log(
    "error",
    nil,
    ("cannot write to %s: %s. The last changes to mw.store are lost"):format(database.path, problem)
  )
  database.close()
  values.forget_sizes()
end

function entries.applied()
  local due = comings_and_goings
  if due[1] then comings_and_goings = {} end
  for _, event in ipairs(due) do
    running.fire(table.unpack(event))
  end
end

function entries.closed(id, reason, detail)
  if reason == "stalled" and phase == "connecting" and not server_key and connect() then
    peer = id + 1
    return
  end
  phase = "closed"
  running.stop_all()
  outbox.push {
    type = "closed",
    reason = reason,
    text = goodbye(reason, detail, target),
    key = text.hex((connection.facts(id))),
  }
end

function entries.refused(_, what, reason) services.unhandled(nil, what, reason) end

--- A client that was held up just carries on: its clock follows the server's.
function entries.skipped() end

-- From the host

function entries.stop() connection.close(peer, "quit", "") end

--- The server of a "move" could not be joined.
---@param why string
function entries.stay(why) control.send(peer, "stay", text.cut(why, 500)) end

--- Takes a line that the player typed.
---@param line string
function entries.line(line)
  if not line:find "%S" then return end
  if #line > commands.MAX_LINE_BYTES or not utf8.len(line) then
    return show_line(
      ("A line is at most %d bytes of UTF-8; this one was not sent."):format(commands.MAX_LINE_BYTES),
      "red"
    )
  end
  if phase == "closed" then return show_line(defaults.offline, "red") end
  if #held_lines == MAX_HELD_LINES then
    return show_line("Too many lines are waiting; this one was not sent.", "red")
  end
  held_lines[#held_lines + 1] = line
end

--- A command of a mod's client half runs here; the rest is the server's.
---@param line string
local function run_line(line)
  local name, rest = commands.split(line)
  if commands.run(name, roster.player(running.me), rest) then return end
  for _, help in ipairs(name == "help" and commands.help(function() return true end) or {}) do
    show_line(help, "dim")
  end
  control.send(peer, "line", line)
end

---@return boolean idle
local function tick()
  local idle = not held_lines[1]
  entries.commit()
  while phase == "playing" and held_lines[1] and may_send_line() do
    run_line(table.remove(held_lines, 1))
  end
  return idle
end

---@return mw.Screen
function entries.screen()
  local screen = { phase = phase, scripts = scripts, progress = fetch.progress(), panels = {}, keys = {}, players = {} }
  screen.server = server_name
  for _, mod in ipairs(running.list) do
    if mods.started[mod.name] then last_screens[mod.name] = vms.call(mod.slot, "screen") end
    for section, items in pairs(last_screens[mod.name] or {}) do
      for _, item in ipairs(items) do
        item.slot = mod.slot
        table.insert(screen[section], item)
      end
    end
  end
  for index, player in ipairs(roster.players()) do
    local id, name, _, ping = roster.facts(player)
    screen.players[index] = { name = name, ping = ping, me = id == running.me }
  end
  return screen
end

--- Runs an action from the last screen.
---@param slot integer
---@param number integer
---@param ... any
---@return boolean found
function entries.action(slot, number, ...) return running.by_slot[slot] and vms.call(slot, "action", number, ...) end

--- Sends a request in the host's name. Its answer comes as a notice with this token.
---@param token integer
---@param name string
---@param fields table?
---@param down boolean? for a hold
---@return boolean answered false for an input
function entries.request(token, name, fields, down)
  local id, mod = inspect.find("messages", name)
  local kind = mod.schema.messages[name:match "[^.]*$"].kind
  if kind == "event" or (kind == "hold") ~= (down ~= nil) then text.fail('"%s" is declared as %s', name, kind) end
  inspect.change(rpc.request, id, fields, token, down)
  return kind ~= "input"
end

function entries.answer(token, name, reply, reason, why)
  local mod = running.by_name[name:match "^(.*)%."]
  local denial = reason
    and {
      reason = reason,
      text = why ~= "" and why or mod and vms.call(mod.slot, "word", reason) or defaults[reason] or reason,
    }
  outbox.push { type = "answer", token = token, name = name, reply = reply, denial = denial }
end

function entries.phase() return phase end

function entries.me() return running.me and roster.player(running.me) end

-- From the mods

function services.show(_, kind, message, style) outbox.push { type = kind, text = message, style = style } end

--- A client-only mod has one store wherever the player goes. A server's mod has one for that server, so that
--- no server can read what was kept for another by giving a mod the same name.
function services.store(mod, verb, ...)
  if not database.path then budget.uncharged(database.open, database_path, false) end
  local own = running.newest(mod)
  local suffix = own.ids and "@" .. server_key or ""
  for _, was in ipairs(own.snapshot.manifest.was) do
    if values.has_any(was .. suffix) and not values.has_any(mod .. suffix) then
      budget.uncharged(values.rename, was .. suffix, mod .. suffix)
    end
  end
  return values[verb](mod .. suffix, ...)
end

--- Moonwire does the search, so the mod does not pay for it.
function services.find_online(_, word)
  return budget.uncharged(function()
    local found
    for _, player in ipairs(roster.players()) do
      local _, name = roster.facts(player)
      if name == word or (not found and names.match(word, name)) then found = player end
    end
    return found
  end)
end

function services.count_machines(_, ids) return #ids end

function services.resync() control.send(peer, "resync") end

function services.command_ended(_, _, _, reason, answer)
  if answer then show_line(answer, reason and "red" or nil) end
end

function services.unhandled(mod, what, reason)
  local message = reason and ("dropped %s: %s"):format(what, reason) or ('the event "%s" has no mw.handle'):format(what)
  if unhandled[message] or unhandled_count == MAX_UNHANDLED then return end -- other players choose some of the names
  unhandled[message], unhandled_count = true, unhandled_count + 1
  outbox.log("warn", mod, message)
end

return { start = start, tick = tick, entries = entries, services = services }
