--- The state with which a segment of a recording opens: what a standby would need to go on from that moment, less the
--- database, the players' addresses, and all that lets anybody in.
local Parts = require "moonwire.node.server.standby.parts"
local plain = require "moonwire.sys.plain"
local seats = require "moonwire.sys.seats"
local shipping = require "moonwire.sys.shipping"
local text = require "moonwire.text"
local time = require "moonwire.sys.time"
local vms = require "moonwire.sys.vms"

--- Kept tables are encoded within one tick, so they must be small enough not to delay it.
local MAX_KEPT_BYTES = 1024 * 1024

---@class mw.Opening
---@field game mw.GamePart
---@field seats mw.Seat[]
---@field parts table<string, string> as in a standby's copy
---@field clock table see mw.Clock
---@field ticks integer
---@field last_id integer
---@field utc_s number
---@field realtime_s number

---@param server mw.Server
---@return table<string, string>
local function encode_parts(server)
  local parts, room = { focuses = seats.pack_focuses(), voice = seats.pack_voice() }, MAX_KEPT_BYTES
  for _, mod in ipairs(server.running.list) do
    vms.call(mod.slot, "export_state")
    local kept = shipping.kept(mod.slot, room)
      or text.fail("with those of %s, the kept tables have over %d MiB", mod.name, MAX_KEPT_BYTES >> 20)
    parts["kept by " .. mod.name], room = kept, room - #kept
  end
  return parts
end

--- Raises if the state is too large.
---@param server mw.Server
---@param last_id integer
---@return string opening an encoded mw.Opening
return function(server, last_id)
  local players = {}
  for index, session in ipairs(server.sessions:all()) do
    players[index] = {
      account = session.account.key,
      address = "replay",
      scripts = session.scripts,
      language = session.language,
      ready = session.ready,
      copies = session.copies,
    }
  end
  return plain.encode("the opening", {
    game = Parts.describe_rules(server),
    seats = players,
    parts = encode_parts(server),
    clock = server.clock.saved,
    ticks = seats.ticks(),
    last_id = last_id,
    utc_s = server.calendar:now(),
    realtime_s = time.realtime(),
  })
end
