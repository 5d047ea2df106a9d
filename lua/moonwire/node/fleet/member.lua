--- A server in a fleet: its link by way of the program, its entry in the directory, and questions between servers.
--- Every value in a bucket, and every question, is an encoded plain value that starts with FORMAT.
local access = require "moonwire.node.server.access"
local crypto = require "moonwire.crypto"
local invite = require "moonwire.shared.invite"
local jobs = require "moonwire.node.server.fleet.jobs"
local link = require "moonwire.node.server.fleet.link"
local lobby = require "moonwire.node.server.lobby"
local options = require "moonwire.shared.options"
local outbox = require "moonwire.node.outbox"
local overview = require "moonwire.node.server.overview"
local plain = require "moonwire.sys.plain"
local running = require "moonwire.node.mods.running"
local saving = require "moonwire.node.server.saving"
local sessions = require "moonwire.node.server.sessions"
local text = require "moonwire.shared.text"
local time = require "moonwire.sys.time"

local FORMAT, ANNOUNCE_EVERY_S, RETRY_S, ANSWER_S, LIST_KEPT_S = 1, 5, 1, 3, 2

local member = {
  connections = 0, -- how often NATS has come up
  on_change = nil, ---@type fun()? somebody has written to the bucket "rules"
}

local is_up, is_prepared, is_stopping = false, false, false
local trouble = "not connected yet" ---@type string?
local unsent, waiting, last_number = {}, {}, 0 ---@type mw.Notice[], table<integer, thread>, integer
local replies = {} ---@type table<string, table|false> by the id of their question

---@param verb string
---@param ... any
function member.tell_program(verb, ...)
  local args = table.pack(...)
  unsent[#unsent + 1] = { type = "fleet", verb = verb, args = args }
end

--- The fleet hears of nothing that a crash could undo.
function member.flush()
  if not unsent[1] or not saving.commit() then return end
  for _, notice in ipairs(unsent) do
    outbox.push(notice)
  end
  unsent = {}
end

---@param verb string one of moonwire.fleet.buckets' functions
---@param ... any
---@return any ...
local function perform(verb, ...)
  member.tell_program(verb, ...)
  last_number = last_number + 1
  unsent[#unsent].number, waiting[last_number] = last_number, coroutine.running()
  local ok, first, second, third = coroutine.yield()
  if not ok then error(first, 0) end
  return first, second, third
end

---@param value any
---@return string
function member.pack(value) return plain.encode("a record", FORMAT, value) end

---@param data string?
---@return any
function member.unpack(data)
  if not data then return nil end
  local format, value = plain.decode(data)
  if format ~= FORMAT then text.fail("the fleet has data in format %s, from a newer Moonwire", format) end
  return value
end

function link.outage() return not is_up and { reason = "offline", text = "The fleet cannot be reached." } or nil end

--- A server that is only just starting is given a moment.
local function await_buckets()
  if not jobs.wait_for(function() return is_prepared end, math.max(0, 2 * ANNOUNCE_EVERY_S - time.realtime())) then
    error(link.outage() or { reason = "unavailable", text = "The fleet's store is not ready." }, 0)
  end
end

for _, verb in ipairs { "get", "put", "next", "purge" } do
  (link --[[@as table<string, function>]])[verb] = function(...)
    await_buckets()
    return perform(verb, ...)
  end
end

function link.publish(subject, data) member.tell_program("publish", subject, data) end

function link.listen(subject, on) member.tell_program(on and "subscribe" or "unsubscribe", subject) end

-- The directory

---@return table
local function describe_self()
  local mods, own = {}, lobby.target
  for _, mod in ipairs(running.list) do
    mods[mod.name] = mod.snapshot.hash
  end
  return {
    name = link.name,
    title = access.values.name,
    address = invite.write(own.relay and own or { direct = own.direct }),
    key = overview.facts.key,
    players = sessions.count,
    max_players = access.max_players(),
    tick_ms = math.floor(time.tick_times().recent_mean_s * 1e5 + 0.5) / 100,
    mods = mods,
  }
end

local list, listed_at = {}, -math.huge

--- The name is claimed afresh after any trouble, in which the entry may have expired.
function member.announce()
  local key, revision, data = "server." .. link.name, nil, nil
  if trouble then
    revision, data = link.get("servers", key)
  end
  if data and member.unpack(data).key ~= overview.facts.key then
    jobs.fail("taken", 'another server is called "%s"; give this one its own --fleet-name', link.name)
  end
  link.put("servers", key, member.pack(describe_self()), revision)
end

---@param is_fresh boolean? not a list from the last moments
---@return table[] by name
function link.servers(is_fresh)
  if not is_fresh and is_up and time.realtime() < listed_at + LIST_KEPT_S then return list end
  local by_name, at, data, key = {}, link.next("servers", 0)
  while at > 0 do
    local name = key:match "^server%.(.*)"
    if name then by_name[name] = member.unpack(data) end
    at, data, key = link.next("servers", at)
  end
  by_name[link.name] = not trouble and describe_self() or by_name[link.name]
  list, listed_at = text.sorted_keys(by_name), time.realtime()
  for index, name in ipairs(list) do
    list[index] = by_name[name]
  end
  return list
end

local reported = {} ---@type table<string, true> since it was last online

---@param problem string?
local function report(problem)
  overview.facts.fleet = problem and "offline: " .. problem or "online"
  if problem == trouble or is_stopping then return end
  if (problem == nil) ~= (trouble == nil) then link.listen("moonwire.ask." .. link.name, not problem) end
  trouble, reported = problem, problem and reported or {}
  if reported[problem] then return end
  if problem then reported[problem] = true end
  local line = problem and "out of the fleet, and the world plays on: " .. problem
  outbox.log(problem and "warn" or "info", nil, line or ('in the fleet as "%s"'):format(link.name), "shown")
end

local function keep_announcing()
  local prepared_for = 0
  while true do
    jobs.wait_for(function() return is_up end, math.huge)
    local connection = member.connections
    local ok, problem = jobs.try(function()
      if prepared_for ~= connection then perform "prepare" end
      prepared_for, is_prepared = connection, true
      if not is_stopping then member.announce() end
    end)
    if is_up then report(not ok and problem.text or nil) end
    jobs.wait_for(function() return member.connections ~= connection end, ok and ANNOUNCE_EVERY_S or RETRY_S)
  end
end

-- Questions

function link.ask(server, question, ...)
  if server == link.name then return link.answers[question](...) end
  if not options.is_fleet_name(server) or not select(2, link.get("servers", "server." .. server)) then
    jobs.fail("absent", 'There is no server "%s".', text.clean(server))
  end
  local id = text.hex(crypto.random():sub(1, 8))
  replies[id] = false
  link.publish(
    "moonwire.ask." .. server,
    member.pack { id = id, from = link.name, question = question, args = { ... } }
  )
  local reply = jobs.wait_for(function() return replies[id] end, ANSWER_S)
  replies[id] = nil
  if not reply then return jobs.fail("down", "%s does not answer.", server) end
  if not reply.ok then error(reply.result, 0) end
  return reply.result
end

---@param letter table
local function take_letter(letter)
  if not letter.question then
    if replies[letter.id] == false then replies[letter.id] = letter end
  elseif options.is_fleet_name(letter.from) and not is_stopping then
    local ok, result = jobs.try(link.answers[letter.question], table.unpack(letter.args))
    link.publish("moonwire.ask." .. letter.from, member.pack { id = letter.id, ok = ok, result = result })
  end
end

-- From the program

local news = {}

function news.up()
  is_up, member.connections = true, member.connections + 1
end

function news.down(why)
  is_up = false
  report(why)
end

function news.done(number, ...)
  local thread = waiting[number]
  waiting[number] = nil
  if not is_stopping then jobs.resume(thread, ...) end
end

function news.message(subject, data, dropped)
  overview.facts.fleet_dropped = dropped
  if subject:find "^%$KV" then return member.on_change() end
  local ok, problem = pcall(function()
    if subject:find "^moonwire%.ask" then return take_letter(member.unpack(data)) end
    if not is_stopping then link.on_message(subject, data) end
  end)
  if not ok then outbox.fault(nil, "a message from the fleet was dropped: " .. tostring(problem)) end
end

---@param kind string
function member.hear(kind, ...) news[kind](...) end

---@param name string|true
function member.start(name)
  local derived = access.overridden.name and access.values.name:lower():gsub("%s+", "-")
  link.name = name ~= true and name or options.is_fleet_name(derived) and derived or overview.facts.key:sub(1, 8)
  overview.facts.fleet, overview.facts.fleet_name, overview.facts.fleet_dropped = "offline: " .. trouble, link.name, 0
  require("moonwire.node.fleet.deploys").start()
  require("moonwire.node.fleet.rules").start()
  jobs.start(keep_announcing)
end

--- Its entry goes at once, without waiting to expire.
function member.stop()
  if not trouble then link.publish("$KV.moonwire_servers.server." .. link.name, "") end
  member.flush()
  is_stopping = true
end

return member
