--- What a game can call. docs/guide/rooms.md describes it, and the events that matches.lua and seats.lua emit.
local matches = require "server.matches"
local modes = require "server.modes"
local mw = require "moonwire"
local results = require "server.results"
local seats = require "server.seats"
local skills = require "server.skills"
require "server.commands"
require "server.presence"
require "server.queue"
require "server.trips"

mw.export {
  offer = modes.offer,
  finish = results.finish,
  match_of = matches.of,
  teams = seats.teams,
  skill = skills.get,
  set_skill = skills.set,
}
