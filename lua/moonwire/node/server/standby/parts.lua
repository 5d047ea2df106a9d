--- The state that a host has only in memory, besides its entities and players. It is cut into *parts*, each of which is
--- encoded whole, and sent as its difference from the last one whenever it has changed.
local copy = require "moonwire.node.base.copy"
local plain = require "moonwire.sys.plain"
local seats = require "moonwire.sys.seats"
local shipping = require "moonwire.sys.shipping"
local time = require "moonwire.sys.time"
local vms = require "moonwire.sys.vms"
local zstd = require "moonwire.sys.zstd"

--- A part is looked at in every tick if it can be. A larger one waits until it has paid for its last turn, so that it
--- takes no more than this share of the host's time, and this many bytes a second.
local SHARE_OF_TIME, BYTES_PER_S = 1 / 16, 256 * 1024

---@class mw.GamePart what a successor needs to be the same server to the mods and to the clients
---@field mods {name: string, number: integer}[] in load order
---@field ids mw.SharedIds
---@field epoch string
---@field pace mw.Pace
---@field options table<string, any> those in force, by their keys in the config file
---@field verifier string of the password
---@field allowed table<string, true> the config file's part of the allow list
---@field pass_key string

---@class mw.SharedIds the numbers that the clients know, which must mean the same on the next host
---@field slots table<string, integer>
---@field tables table<string, integer> by "mod.Type"
---@field messages table<string, integer> by "mod.message"
---@field message_log string see mw.Definitions
---@field last_table integer
---@field last_message integer
---@field last_serial integer of the offers

---@class mw.PartNews
---@field size integer
---@field data string the part itself, or else
---@field is_delta boolean? a zstd frame whose prefix is the last one

---@class mw.PartShipper
---@field server mw.Server
---@field sent table<string, {bytes: string, due_s: number}> by name
---@field voice_changes integer? their count when the routes were last looked at
local Parts = {}
Parts.__index = Parts

---@param server mw.Server
---@return mw.PartShipper
function Parts.new(server) return setmetatable({ server = server, sent = {} }, Parts) end

--- Describes the game, without the keys that say who may join it.
---@param server mw.Server
---@return mw.GamePart
function Parts.describe_rules(server)
  local given, definitions, mods, messages = server.migration.given, server.definitions, {}, {}
  for index, mod in ipairs(server.running.list) do
    mods[index] = { name = mod.name, number = mod.number }
    for name, id in pairs(mod.layout.messages) do
      messages[mod.name .. "." .. name] = id
    end
  end
  local options = { tick = server.running.tick_hz, budget = given.budget_ms, memory = given.memory_mib }
  options.reserve_names = server.accounts.reserves_names
  return {
    mods = mods,
    ids = {
      slots = server.running.slots,
      tables = definitions.table_ids,
      messages = messages,
      message_log = definitions.message_log,
      last_table = definitions.last_table,
      last_message = definitions.last_message,
      last_serial = server.offers.last_serial,
    },
    epoch = server.hello.epoch,
    pace = copy(server.pace),
    options = options,
  }
end

---@param server mw.Server
---@return string
local function encode_game(server)
  local game = Parts.describe_rules(server)
  for key, value in pairs(server.options.values) do
    game.options[key] = value
  end
  game.verifier, game.allowed, game.pass_key = server.password.verifier, server.access.configured, server.passes:key()
  return plain.encode("game", game)
end

---@param mod mw.Generation
---@return string
local function encode_kept(mod)
  vms.call(mod.slot, "export_state")
  return shipping.kept(mod.slot)
end

--- Returns the parts that have changed.
---@param is_exact boolean none may wait for its turn, as when the mods have changed or the game is about to move
---@return table<string, mw.PartNews>
function Parts:collect(is_exact)
  local news, now, has_real_clock = {}, time.realtime(), not self.server.migration.given.virtual_clock
  local function look(name, encode, subject)
    local last = self.sent[name]
    if last and now < last.due_s and not is_exact then return end
    local started_s, bytes = time.monotonic(), encode(subject)
    if not last or bytes ~= last.bytes then
      local delta = last and zstd.compress(bytes, last.bytes)
      news[name] = { size = #bytes, data = delta or bytes, is_delta = delta and true }
    end
    local wait_s = has_real_clock and (time.monotonic() - started_s) / SHARE_OF_TIME or 0
    wait_s = math.max(wait_s, last and news[name] and #news[name].data / BYTES_PER_S or 0)
    self.sent[name] = { bytes = bytes, due_s = now + wait_s - 1 / self.server.running.tick_hz }
  end
  look("game", encode_game, self.server)
  self.sent.game.due_s = now -- the others mean nothing without it
  look("focuses", seats.pack_focuses)
  if self.voice_changes ~= seats.voice_changes() and self.sent.voice then
    self.sent.voice.due_s = now -- an outdated route would let the wrong player hear on the next host
  end
  self.voice_changes = seats.voice_changes()
  look("voice", seats.pack_voice)
  for _, mod in ipairs(self.server.running.list) do
    look("kept by " .. mod.name, encode_kept, mod)
  end
  return news
end

--- The standby's side. Returns a part's new bytes, or nil if the news is malformed.
---@param news any
---@param last string?
---@param most integer bytes
---@return string?
function Parts.apply(news, last, most)
  if type(news) ~= "table" or type(news.data) ~= "string" or math.type(news.size) ~= "integer" then return nil end
  if news.size < 0 or news.size > most then return nil end
  local bytes = not news.is_delta and news.data or last and zstd.decompress(news.data, news.size, last)
  return bytes and #bytes == news.size and bytes or nil
end

return Parts
