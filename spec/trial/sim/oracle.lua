--- What must hold in a simulation. A breach raises, starting with the name of its invariant.
local compare = require "spec.trial.compare"

--- Nobody sees these unless they are near; all but the ledger's are checked against the server's count of watchers.
local BY_DISTANCE = { ["datacenter.Figure"] = true, ["designator.Character"] = true, ["designator.Laser"] = true }
BY_DISTANCE["arena.Fighter"], BY_DISTANCE["arena.Pickup"] = true, true

--- Why a connection may end: never `malformed`, `unsealed`, `slow` and the like.
local FAIR_ENDS = { quit = true, timeout = true, stopped = true, kicked = true, unreachable = true, handshake = true }
FAIR_ENDS.replaced, FAIR_ENDS.reset = true, true

--- A client that had not been told of the standby yet, or has no seat at the new host, cannot follow the game.
for reason in ("migrated superseded fenced standing_by unseated"):gmatch "%S+" do
  FAIR_ENDS[reason] = true
end

--- After these denials a request may have run or not.
local UNCERTAIN = { offline = true, interrupted = true }

local Oracle = {}
Oracle.__index = Oracle

local function require_that(condition, invariant, format, ...)
  if not condition then error(invariant .. ": " .. format:format(...), 0) end
end

function Oracle.new()
  local self = { verdicts = {}, identities = {}, highest_id = 0, players = {}, counts = {}, digest = 0 }
  self.runs = {} -- by ticket: where the request ran, and whether that server had been succeeded by then
  return setmetatable(self, Oracle)
end

function Oracle:count(what) self.counts[what] = (self.counts[what] or 0) + 1 end

--- Answers come in order, except that a hold's release is sent again where other requests are denied as `interrupted`.
function Oracle:hear_answer(client, notice)
  local reason, turn = notice.denial and notice.denial.reason, 1
  while UNCERTAIN[reason] and client.waiting[turn + 1] and client.waiting[turn].is_release do
    if client.waiting[turn].ticket == notice.token then break end
    turn = turn + 1
  end
  local asked = table.remove(client.waiting, turn)
  require_that(
    asked and asked.ticket == notice.token,
    "answers",
    "%s got one for %d out of turn",
    client.name,
    notice.token
  )
  if type(notice.reply) == "table" and notice.reply.ticket then
    require_that(notice.reply.ticket == asked.ticket, "answers", "%s got another's for %d", client.name, asked.ticket)
  end
  local run = not UNCERTAIN[reason] and self.runs[asked.ticket]
  if run and run.was_succeeded then
    require_that(false, "hosts", "%s ran and answered %d after it was succeeded", run.server.name, asked.ticket)
  end
  if asked.name == "ledger.pay" and not UNCERTAIN[reason] then self.verdicts[asked.ticket] = reason or "granted" end
  self:count(reason and "denials" or "replies")
end

function Oracle:hear_presence(server, event, id)
  require_that(
    (event == "leave") == (server.joined[id] == true),
    "presence",
    "a %s of player %d out of turn",
    event,
    id
  )
  server.joined[id] = event == "join" or nil
  self:count(event .. "s")
end

function Oracle:hear_ledger(server, event, number)
  if event == "kept" then
    if server.is_standby then server.joined[number] = true end
  elseif event ~= "ran" then
    self:hear_presence(server, event, number)
  elseif number > 0 then
    require_that(not self.runs[number], "effects", "request %d ran twice", number)
    self.runs[number] = { server = server, was_succeeded = server.is_succeeded }
  end
end

local function require_same(old, new, what)
  for _, side in ipairs { old, new } do
    for key in pairs(side) do
      local format = "%s: %s is %q on the old host, and %q on the new"
      require_that(old[key] == new[key], "handover", format, what, key, old[key], new[key])
    end
  end
end

--- It is called before the old host can have heard of the takeover.
function Oracle:hear_takeover(new, old)
  old.is_succeeded, new.has_unseen_ids = true, true
  local inherited = new.node:call "state_inherited"
  self:count(inherited and "takeovers by handover" or "takeovers by ballot")
  local handed_over = inherited and not old.dead and old.node:call "state_handed_over"
  if not handed_over then return end
  for server, state in pairs { [old] = handed_over, [new] = inherited } do
    state["what the ledger keeps"] = server.node:call("evaluate", "ledger", "describe_kept()")
  end
  require_same(handed_over, inherited, "the state")
  require_same(old.joined, new.joined, "the players")
  self:count "handovers compared"
end

--- The digest covers all that any node said, up to a scratch folder's path, to show that a seed repeats.
function Oracle:hear(member, notice)
  for _, byte in ipairs { (notice.type .. (notice.text or ""):gsub(" /.*", "")):byte(1, 200) } do
    self.digest = self.digest * 31 + byte
  end
  if notice.fault then
    require_that(not notice.text:find "stamp", "layouts", "on %s: %s", member.name, notice.text)
    require_that(notice.text:find "planted", "errors", "on %s: %s", member.name, notice.text)
  elseif notice.type == "print" and notice.mod == "ledger" then
    local event, id = notice.text:match "(%a+)%s+(%d+)"
    self:hear_ledger(member, event, tonumber(id))
  elseif notice.type == "answer" then
    self:hear_answer(member, notice)
  elseif notice.type == "ready" then
    member.id = select(2, require("moonwire.core").identify(member.node:call "me"))
    require_that((self.players[member.id] or member.name) == member.name, "ids", "%s has another's id", member.name)
    self.players[member.id] = member.name
  elseif notice.type == "closed" then
    require_that(FAIR_ENDS[notice.reason], "errors", "%s was disconnected: %s", member.name, notice.text)
    member.closed = true
  end
  require_that(notice.type ~= "hosting" or not member.is_succeeded, "hosts", "%s hosts again", member.name)
  require_that(notice.type ~= "failed", "errors", "%s", notice.text)
end

function Oracle:check_receipts(audit)
  local present = {}
  for _, ticket in ipairs(audit.tickets) do
    require_that(not present[ticket], "effects", "request %d took effect twice", ticket)
    require_that(ticket > 0, "effects", "a callback that failed left its write behind")
    require_that(
      (self.verdicts[ticket] or "granted") == "granted",
      "effects",
      "request %d was denied, and took effect",
      ticket
    )
    present[ticket] = true
  end
  require_that(
    audit.stored == #audit.tickets,
    "effects",
    "the store counts %d of %d receipts",
    audit.stored,
    #audit.tickets
  )
  for ticket, verdict in pairs(self.verdicts) do
    require_that(present[ticket] or verdict ~= "granted", "durability", "request %d was granted, and is lost", ticket)
  end
end

function Oracle:check_presence(server, audit)
  for id in pairs(server.joined) do
    require_that(audit.online[id], "presence", "player %d is gone without a leave", id)
  end
  for id in pairs(audit.online) do
    require_that(server.joined[id], "presence", "player %d is here without a join", id)
  end
  for id, shape in pairs(audit.shapes) do
    require_that(
      shape.grips == #shape.holders,
      "holds",
      "#%d had %d presses more than releases, and has %d holders",
      id,
      shape.grips,
      #shape.holders
    )
    for _, holder in ipairs(shape.holders) do
      require_that(audit.online[holder], "holds", "player %d has left, and holds #%d", holder, id)
      self:count "holds seen"
    end
  end
end

--- A standby may have an entity that its host spawned and removed again between two checks. A player's shot takes its
--- id from a block that was reserved earlier.
function Oracle:check_ids(server)
  local highest = self.highest_id
  for id, identity in pairs(server.node:call "identities") do
    local known = self.identities[id]
    require_that((known or identity) == identity, "ids", "#%d was %s, and is %s", id, known, identity)
    local may_be_lower = known or server.has_unseen_ids or identity:find "^arena%.Shot"
    require_that(may_be_lower or id > highest, "ids", "the new %s has the old id %d", identity, id)
    if not known and identity:find "^arena%.Shot" then self:count "shots seen" end
    self.identities[id], self.highest_id = identity, math.max(self.highest_id, id)
  end
  server.has_unseen_ids = nil
end

--- After every step. The server's state is only sure to be on disk, and so its ids to be spent, after a tick.
function Oracle:check(stage)
  local server = stage.server
  local audit = server.node:call("evaluate", "ledger", "audit()")
  self:check_receipts(audit)
  self:check_presence(server, audit)
  self:check_ids(server)
  return audit
end

local function sight_of(client, audit)
  local eye = audit.eyes[client.id]
  return function(id, row)
    local shape = audit.shapes[id]
    if row.room and row.room ~= audit.rooms[client.id] then return false end
    if BY_DISTANCE[row.type] then return nil end
    if not shape then return row.type ~= "ledger.Receipt" end
    if shape.guest or not eye then return (shape.guest or client.id) == client.id end
    local square = (shape.at.x - eye.at.x) ^ 2 + (shape.at.y - eye.at.y) ^ 2
    if square > eye.radius ^ 2 and square <= (eye.radius * 1.05) ^ 2 then return nil end -- the margin: either is right
    return square <= eye.radius ^ 2
  end
end

local function find_laggard(stage, audit)
  local builds = stage.server.node:call "builds"
  for _, client in ipairs(stage.clients) do
    if not client.id or client.closed or not audit.online[client.id] then
      return "presence: " .. client.name .. " is not in"
    end
    if client.waiting[1] then return ("answers: %s has none for %d"):format(client.name, client.waiting[1].ticket) end
    local own = client.node:call "builds"
    for mod, build in pairs(builds) do
      if own[mod] ~= build then return ("convergence: %s runs another build of %s"):format(client.name, mod) end
    end
  end
  for id, shape in pairs(audit.shapes) do
    for _, holder in ipairs(shape.holders) do
      local client = stage.clients[tonumber(stage.oracle.players[holder]:sub(2))]
      if not client.grips[id] then return ("holds: %s has let go of #%d, and holds it"):format(client.name, id) end
    end
  end
end

--- What keeps the world from being at rest, with every client holding its view; nil if nothing does.
function Oracle:find_unrest(stage)
  local audit = self:check(stage)
  local laggard = find_laggard(stage, audit)
  if laggard then return laggard end
  local rows, copies = stage.server.node:call "rows", {}
  for _, client in ipairs(stage.clients) do
    local own = client.node:call "rows"
    local difference = compare(rows, own, sight_of(client, audit))
    if difference then return ("convergence: %s: %s"):format(client.name, difference) end
    for id in pairs(own) do
      copies[id] = (copies[id] or 0) + 1
    end
  end
  for id, row in pairs(rows) do
    if (copies[id] or 0) ~= row.watchers then
      return ("convergence: not all watchers have %s #%d"):format(row.type, id)
    end
    if row.room and row.type == "ledger.Shape" then self:count "shapes compared in rooms" end
  end
end

return Oracle
