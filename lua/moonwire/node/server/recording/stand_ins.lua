--- The players of a replay. Each is a session whose connection discards what it is sent, and which says at once that
--- it runs whatever it is offered.
local recording = require "moonwire.sys.recording"
local seats = require "moonwire.sys.seats"
local text = require "moonwire.text"

local stand_ins = {}

--- Sends a stand-in's hello.
---@param server mw.Server
---@param session mw.Session
---@param recorded table<string, mw.Report|{}> by mod: what the real client reported, if anything
function stand_ins.say_hello(server, session, recorded)
  local reports = {}
  for name, report in pairs(recorded) do
    local offer = server.offers.by_name[name]
    reports[name] = {
      serial = offer.serial,
      build = offer.hash,
      status = report.status or "ready",
      why = report.why,
      probes = report.probes or {},
      data = report.data,
    }
  end
  if session.scripts then server.hello:receive(session, reports) end
end

--- Connects the players who were online at the opening, and whose seats have been kept.
---@param server mw.Server
---@param unrecorded table<string, {}> the mods that run only in the replay
function stand_ins.take_seats(server, unrecorded)
  for _, session in ipairs(server.sessions:all()) do
    recording.stand_in(session.peer, text.unhex(session.account.key))
    local reports = {}
    for name, copy in pairs(session.copies) do
      reports[name] = copy.report or unrecorded[name]
    end
    stand_ins.say_hello(server, session, reports)
  end
end

---@param server mw.Server
---@param key string
---@param greeting table
function stand_ins.join(server, key, greeting)
  local peer = seats.reserve()
  recording.stand_in(peer, text.unhex(key))
  server.joins:opened(peer, greeting)
end

return stand_ins
