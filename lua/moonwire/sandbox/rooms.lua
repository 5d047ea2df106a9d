--- Rooms: `mw.place`, `mw.room` and `mw.contents`.
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local rooms = require "moonwire.sys.rooms"
local text = require "moonwire.text"

---@param subject any
---@param what string
local function expect_subject(subject, what)
  local kind = plain.type(subject)
  if kind ~= "entity" and kind ~= "player" then text.fail("%s must be an entity or a player, not %s", what, kind) end
end

function mod.mw.place(subject, room)
  expect_subject(subject, "mw.place's first argument")
  if room ~= nil then mod.expect(room, "entity", "mw.place's room") end
  rooms.place(subject, room)
end

function mod.mw.room(subject)
  expect_subject(subject, "mw.room's argument")
  return rooms.room_of(subject)
end

function mod.mw.contents(room)
  mod.expect(room, "entity", "mw.contents's room")
  return rooms.contents(room)
end
