--- Who is speaking, and how loudly each is heard: the mods' gains, and the player's own mutes. The sound itself stays
--- in the core (core/client/voice.c).
local playback = require "moonwire.sys.playback"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.text"
local vms = require "moonwire.sys.vms"

local MAX_GAIN, MAX_MUTED = 4, 256

--- The core's name for this client's own player.
local OWN = 0

---@class mw.ClientVoice
---@field outbox mw.Outbox
---@field running mw.Running
---@field uplink mw.Uplink
---@field speaking table<integer, true> by player id
---@field has_heard boolean? somebody has spoken, so this server has voice
---@field gains table<string, table<integer, number>> by mod, and then by player id
---@field muted table<integer, string> the name that each muted player had then, by id
---@field muted_names table<string, true> those who were muted on another server, where the ids were different
---@field inherited mw.Mutes? an earlier node's, until this one knows which server it is on
local Voice = {}
Voice.__index = Voice

---@class mw.Mutes what one node passes to the node that replaces it
---@field server_key string?
---@field ids table<integer, string>
---@field names table<string, true>

---@param client mw.Client
---@return mw.ClientVoice
function Voice.new(client)
  local self = { outbox = client.outbox, running = client.running, uplink = client.uplink }
  self.speaking, self.gains, self.muted, self.muted_names = {}, {}, {}, {}
  return setmetatable(self, Voice)
end

---@param id integer
---@return string
local function name_of(id) return (select(2, roster.facts(roster.player(id)))) end

---@param id integer
---@return boolean
function Voice:is_muted(id) return self.muted[id] ~= nil or self.muted_names[name_of(id)] ~= nil end

--- Gives the core a speaker's gain: the product of the mods' gains, or 0 if the player has muted them.
---@param self mw.ClientVoice
---@param id integer
local function apply_gain(self, id)
  local gain = self:is_muted(id) and 0.0 or 1.0
  for _, gains in pairs(self.gains) do
    gain = gain * (gains[id] or 1)
  end
  playback.set_gain(id, math.min(gain, MAX_GAIN))
end

--- Asks the server for voice, except from the muted players, who would take places that others could have.
---@param self mw.ClientVoice
local function listen(self)
  if self.uplink.phase == "playing" then self.uplink:send("listen", true, text.sorted_keys(self.muted)) end
end

--- Takes over the mutes of an earlier node: by account on the same server, and by name on another.
---@param mutes mw.Mutes
function Voice:inherit(mutes)
  self.inherited = self.uplink.phase ~= "playing" and mutes or nil
  if self.inherited then return end
  self.muted_names, self.muted = mutes.names, mutes.server_key == self.uplink.server_key and mutes.ids or {}
  for id, name in pairs(mutes.ids) do
    if not self.muted[id] then self.muted_names[name] = true end
  end
  for id in pairs(self.speaking) do
    apply_gain(self, id)
  end
  listen(self)
end

---@return mw.Mutes
function Voice:mutes()
  return self.inherited or { server_key = self.uplink.server_key, ids = self.muted, names = self.muted_names }
end

--- The connection has become ready, so voice may start in both directions.
function Voice:ready()
  playback.send_to(self.uplink.peer)
  if self.inherited then return self:inherit(self.inherited) end
  listen(self)
end

--- The player's own mute. No service leads here, so no script can undo it.
---@param id integer a player whom the roster has
---@param is_muted boolean
---@return string? problem
function Voice:mute(id, is_muted)
  local count = #text.sorted_keys(self.muted) + #text.sorted_keys(self.muted_names)
  if is_muted and not self:is_muted(id) and count >= MAX_MUTED then
    return ("at most %d players can be muted"):format(MAX_MUTED)
  end
  self.muted[id], self.muted_names[name_of(id)] = is_muted and name_of(id) or nil, nil
  apply_gain(self, id)
  self.outbox:push { type = "muted", player = roster.player(id), name = name_of(id), muted = is_muted }
  listen(self)
end

--- A mod sets a gain. Only those of players who are online are kept, which bounds them.
---@param mod string
---@param id integer
---@param gain number?
function Voice:set_gain(mod, id, gain)
  if not select(3, roster.facts(roster.player(id))) then return end
  self.gains[mod] = self.gains[mod] or {}
  self.gains[mod][id] = gain
  apply_gain(self, id)
end

---@param id integer a player who has left
function Voice:forget(id)
  for _, gains in pairs(self.gains) do
    gains[id] = nil
  end
end

--- Drops the gains of mods that have been unloaded.
function Voice:tick()
  for mod, gains in pairs(self.gains) do
    if not self.running.by_name[mod] then
      self.gains[mod] = nil
      for id in pairs(gains) do
        apply_gain(self, id)
      end
    end
  end
end

--- Tells the mods and the host that a player has started or stopped speaking.
---@param speaker integer a player's id, or OWN
---@param is_speaking boolean
function Voice:announce(speaker, is_speaking)
  if speaker == self.running.me then return end -- only this client knows whether it is sending, whatever a server says
  local id = speaker == OWN and self.running.me or speaker
  if not roster.player(id) then return end
  apply_gain(self, id)
  if (self.speaking[id] or false) == is_speaking then return end
  self.speaking[id], self.has_heard = is_speaking or nil, true
  local player = roster.player(id)
  self.outbox:push {
    type = "speaking",
    player = player,
    name = name_of(id),
    speaking = is_speaking,
    me = id == self.running.me or nil,
  }
  for _, mod in ipairs(self.running.list) do
    vms.call(mod.slot, "speaker_changed", player, is_speaking)
  end
end

---@param id integer
---@return number? distance nil unless they are speaking
function Voice:distance(id) return self.speaking[id] and playback.distance(id) end

return Voice
