--- A player of spec/support/predicted.lua's game who writes their own predicted inputs and stamps.
--- It acknowledges nothing, so every sample reaches it in a blob, and it can find the progress reports between them.
local puppet = require "spec.support.puppet"

local blob, uint = puppet.blob, puppet.uint

local NO_ACK, PACKET_BYTES, ITEM_LATE, ITEM_NEEDS_BATCH = "\0\0\0\0", 1000, 0x40, 0x80

local forger = {}

--- Times are in seconds. `spawns` lists a table and an id for each entity, one after the other.
function forger.stamp(sent_s, drawn_ago_s, spawns)
  local stamp = uint(math.ceil(sent_s * 1000)) .. uint(math.floor((drawn_ago_s or 0) * 1000) << 1 | 1)
  for _, number in ipairs(spawns or {}) do
    stamp = stamp .. uint(number)
  end
  return stamp
end

function forger.input(message, stamp, fields) return uint(message) .. blob(stamp) .. blob(fields or "") end

--- An unreliable packet with inputs, of which the first has this number.
function forger.inputs(number, inputs) return NO_ACK .. "\0" .. uint(number) .. inputs end

function forger.unpredicted_input(serial, message, fields)
  return NO_ACK .. uint(serial) .. uint(message) .. blob(fields)
end

--- A request that is to wait for the input numbered `after`.
function forger.stamped(after, stamp, message, fields)
  return "\22" .. uint(after) .. blob(stamp) .. uint(message) .. blob(fields or "")
end

--- Returns a function that gives the next uint, after skipping so many bytes; or nil at the end.
local function uints(bytes, at)
  return function(skip)
    local value, shift = 0, 0
    at = at + (skip or 0)
    repeat
      local byte = bytes:byte(at)
      if not byte then return nil end
      value, shift, at = value | (byte & 127) << shift, shift + 7, at + 1
    until byte < 128
    return value
  end, function()
    at = at + 1
    return bytes:byte(at - 1)
  end
end

local function find_progress(packet)
  local read, read_byte = uints(packet, 1)
  local _, _, _, id = read(), read(), read(), read()
  while id and id ~= 0 do
    local flags = read_byte()
    assert(flags & ITEM_NEEDS_BATCH ~= 0)
    local _, _ = flags & ITEM_LATE ~= 0 and read(), read()
    id = read(read())
  end
  if not id then return nil end
  local _, _ = read_byte(), read()
  return { received = read(), ran = read(), spare = read(), first_id = read() }
end

local Forger = {}
Forger.__index = Forger

function Forger:call() end

--- Like a client, it repeats its inputs in each tick until the server has them.
function Forger:update(now_ns)
  self.puppet:update(now_ns)
  for _, packet in ipairs(self.puppet.packets[1]) do
    self.progress = find_progress(packet) or self.progress
  end
  self.puppet.packets[1] = {}
  if now_ns < self.due_ns then return end
  self.due_ns = math.max(self.due_ns + self.server.world.tick_s * 1e9, now_ns)
  if self.on_tick then self.on_tick() end
  local first, inputs = self.progress.received + 1, ""
  for number = first, #self.posted do
    if #inputs + #self.posted[number] > PACKET_BYTES then break end
    inputs = inputs .. self.posted[number]
  end
  if inputs ~= "" then self.puppet:send(1, forger.inputs(first, inputs)) end
end

--- The number that the server's offer gives to a message or an entity type.
function Forger:id(name)
  local offer = table.concat(self.puppet.packets[0])
  local _, last = offer:find(puppet.plain(name) .. "\3", 1, true)
  return uints(offer, last + 1)() >> 1
end

--- Without a stamp, it says that the input was sent just now.
function Forger:post(name, fields, stamp)
  table.insert(self.posted, forger.input(self:id(name), stamp or forger.stamp(self.server:now()), fields))
end

function Forger:ask(name, stamp, after) self.puppet:send(0, forger.stamped(after or 0, stamp, self:id(name))) end

--- The fields of a `move` at full speed along x.
function Forger:eastwards() return uint(self.server:entity("Pawn", "Eve").id) .. uint(200) .. uint(100) end

--- Joins as Eve, over a link with the server's options, which must include `jitter` or `loss`.
function forger.join(server)
  local link = server.options
  server.world.simnet.set_link(link.latency or 0, link.jitter or 0, link.loss or 0, 0, link.seed)
  local self = setmetatable({ server = server, posted = {}, progress = { received = 0 }, due_ns = 0 }, Forger)
  self.puppet, self.node = puppet.connect(server.port, { name = "Eve" }), self
  table.insert(server.world.members, self)
  server.world:wait_for("a forger", function() return self.puppet.packets[0][1] end)
  self.puppet:hello(select(2, server:command "mods").mods[1].client_hash)
  server.world:wait_for("a forger's state", function() return self.puppet:heard(puppet.plain "ready") > 0 end)
  return self
end

return forger
