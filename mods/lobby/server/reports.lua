--- What the servers of a fleet tell each other about a mode's queue. A server reports each second while it has tickets,
--- and the others answer with their own reports. So nothing is sent while nobody waits, and a dead server drops out.
local mw = require "moonwire"
local seats = require "server.seats"

local Booking, Match, Mode = mw.entity "Booking", mw.entity "Match", mw.entity "Mode"
local Seat, Ticket = mw.entity "Seat", mw.entity "Ticket"

local MAX_TICKETS, MAX_GAPS, ANSWER_EVERY_S, FRESH_S = 1000, 100, 0.7, 3

---@class lobby.Report
---@field mode string
---@field teams string its sizes, since servers can disagree on them during a deploy
---@field players integer how many are online, or booked to come
---@field seated integer how many have a seat, or a booking
---@field tickets [integer, integer, integer, integer, boolean][] each one's key, size, skill, wait and `stays`
---@field gaps lobby.Gap[]
---@field at number? when it was made or heard

local heard = {} ---@type table<string, table<string, lobby.Report>> the fresh reports, by mode and server
local sent_at = {} ---@type table<string, number> by mode

local reports = {}

---@param mode lobby.Mode
---@return string
local function shape_of(mode) return table.concat(mode.teams, " ") end

--- Describes this server.
---@param mode lobby.Mode
---@param pace lobby.Pace? without it, the lists are cut to what one message holds
---@return lobby.Report
function reports.own(mode, pace)
  local booked, now = 0, mw.now()
  for booking in Booking:each() do
    booked = booked + booking.seats
  end
  local report = { mode = mode.key, teams = shape_of(mode), tickets = {}, gaps = {} }
  report.players, report.seated = #mw.players() + booked, Seat:count() + booked
  for match in Match:each { has_gap = true, mode = mode.key } do
    table.insert(report.gaps, { id = match.key, skill = match.skill, free = (seats.free(match)) })
    if pace then pace(40) end
    if not pace and #report.gaps == MAX_GAPS or not mode.exists then break end
  end
  for ticket in Ticket:each { mode = mode.exists and mode or mw.none } do
    table.insert(
      report.tickets,
      { ticket.key, ticket.size, ticket.skill, math.floor(now - ticket.since), ticket.stays }
    )
    if pace then pace(6) end
    if not pace and #report.tickets == MAX_TICKETS then break end
  end
  return report
end

---@param mode lobby.Mode
function reports.send(mode)
  sent_at[mode.key] = mw.realtime()
  mw.fleet.publish("report", reports.own(mode))
end

local function forget_stale()
  local now = mw.realtime()
  for _, by_server in pairs(heard) do
    for server, report in pairs(by_server) do
      if now - report.at >= FRESH_S then by_server[server] = nil end
    end
  end
end

--- The recent reports of the other servers that have this mode, by their names.
---@param mode lobby.Mode
---@return table<string, lobby.Report>
function reports.others(mode)
  local fresh, shape = {}, shape_of(mode)
  forget_stale()
  for server, report in pairs(heard[mode.key] or {}) do
    if report.teams == shape then fresh[server] = report end
  end
  return fresh
end

---@param report lobby.Report
---@param server string
function reports.hear(report, server)
  local mode = Mode:get(report.mode)
  if not mode or server == mw.fleet.name() then return end
  if not (heard[report.mode] or {})[server] then forget_stale() end -- so that servers that are gone do not add up
  report.at, heard[report.mode] = mw.realtime(), heard[report.mode] or {}
  heard[report.mode][server] = report
  local is_due = report.at - (sent_at[report.mode] or -math.huge) > ANSWER_EVERY_S
  if report.tickets[1] and is_due and not Ticket:first { mode = mode } then reports.send(mode) end
end

mw.fleet.subscribe("report", reports.hear)

return reports
