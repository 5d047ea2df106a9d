--- Puppets that speak and listen with bare frames, so that a spec of the server needs no codec and sees every byte.
local inline = require "spec.support.inline"
local puppet = require "spec.support.puppet"
local voice = require "moonwire.program.harness.voice"

local voices = { CHANNEL = voice.CHANNEL, END = 1 }

--- `P(name)` finds an online player in `ctl eval`.
voices.PRELUDE = [[
  function P(name)
    for _, player in ipairs(mw.players()) do
      if player.name == name then return player end
    end
  end
]]

--- A server on the simulated network, with a mod "m" and any others.
function voices.serve(parts, options, others)
  local mods = others or {}
  mods.m = parts or {}
  for _, mod in pairs(mods) do
    mod.server = voices.PRELUDE .. (mod.server or "")
  end
  options = options or {}
  options.loss = options.loss or 0
  return inline.serve_all(mods, options)
end

--- Joins without scripts, and asks for voice unless `is_deaf`.
function voices.join(server, name, is_deaf)
  local self = puppet.join(server, { name = name, scripts = false }, false)
  server.world:wait_for("a welcome", function() return self.packets[0][1] end)
  if not is_deaf then self:send(0, puppet.control("listen", true)) end
  server:advance(0.1)
  self.id = server:player(name).id
  return self
end

function voices.frame(sequence, payload, flags) return ("<I2B"):pack(sequence, flags or 0) .. payload end

function voices.send(speaker, ...) speaker:send(voices.CHANNEL, voices.frame(...)) end

--- Returns the frames that have arrived since the last call.
function voices.take(listener)
  local frames = {}
  for _, packet in ipairs(listener.packets[voices.CHANNEL]) do
    local more = voice.frames(packet)
    table.move(more, 1, #more, #frames + 1, frames)
  end
  listener.packets[voices.CHANNEL] = {}
  return frames
end

function voices.status(server) return (select(2, server:command "status")) end

return voices
