--- Carries sound between the session's node and the player's devices, or the files that stand in for them. It belongs
--- to the session and not to the node, so it goes on after a reconnection or a move.
---
--- No device is touched until it is needed: the speakers when somebody first speaks, the microphone when it is opened.
--- The modules for devices and files are required only once a codec is found, since a build without voice lacks SDL.
local system = require "moonwire.program.base.system"
local text = require "moonwire.text"
local uv = require "luv"
local words = require "moonwire.program.base.words"

---@class mw.SoundSource
---@field read fun(): string?, string? the new samples; nil at the end, with the problem if there was one
---@field close fun()

---@class mw.SoundSink
---@field wanted fun(): integer?, string? how many samples it can take now, or nil and a problem
---@field write fun(samples: string): any, string? nil and a problem if it failed
---@field close fun()

---@class mw.SessionVoice
---@field session mw.PlaySession
---@field node mw.CoreNode the one that has the player's mutes
---@field mutes mw.Mutes? a copy, for the next node
---@field source mw.SoundSource? the microphone is open
---@field waiting_source mw.SoundSource? a file, until the player has joined
---@field sink mw.SoundSink?
---@field has_tried_speakers boolean?
---@field is_activated boolean? only sound above the threshold is sent
local Voice = {}
Voice.__index = Voice

---@param self mw.SessionVoice
---@param line string
local function log(self, line) self.session:show { type = "log", level = "info", side = "client", text = line } end

---@param self mw.SessionVoice
---@param key string of the message
---@param problem string?
local function warn(self, key, problem)
  self.session:show { type = "link", text = words.say(key, { why = problem or "" }) }
end

--- Raises if the files that the command line names cannot be used.
---@param session mw.PlaySession
---@return mw.SessionVoice
function Voice.new(session)
  local self, flags = setmetatable({ session = session, node = session.node }, Voice), session.flags
  if not flags.voice_in and not flags.voice_out then return self end
  if not flags.headless then error("--voice-in and --voice-out need --headless", 0) end
  system.require_linux("sound from or to a file", "use the library")
  local ok, problem = session.node:hear(0)
  if not ok then error(problem, 0) end
  local spoken = flags.voice_in and uv.fs_realpath(flags.voice_in)
  if spoken and flags.voice_out and spoken == uv.fs_realpath(flags.voice_out) then
    text.fail("--voice-out would overwrite %s, which is --voice-in", flags.voice_in)
  end
  local sound_files = require "moonwire.program.cli.play.sound_files"
  local function say(message) log(self, message) end
  self.waiting_source = flags.voice_in and sound_files.open_input(flags.voice_in, say)
  self.sink = flags.voice_out and sound_files.open_output(flags.voice_out, say)
  return self
end

--- Opens a device, unless there is no codec to use it with.
---@param self mw.SessionVoice
---@param open "open_microphone"|"open_speakers"
---@return any device
---@return string? problem
local function open_device(self, open)
  local ok, problem = self.session.node:hear(0)
  if not ok then return nil, problem end
  return require("moonwire.program.cli.play.sound_devices")[open]()
end

--- Takes a notice of the session's node.
---@param notice mw.Notice
function Voice:notice(notice)
  if notice.type == "ready" and self.waiting_source then
    self.source, self.waiting_source = self.waiting_source, nil
  elseif notice.type == "muted" then
    self.mutes = self.session.node:call "mutes"
  elseif notice.type == "speaking" and notice.speaking and not notice.me then
    if self.sink or self.has_tried_speakers or self.session.flags.headless then return end
    local sink, problem = open_device(self, "open_speakers")
    self.sink, self.has_tried_speakers = sink, true
    if not sink then warn(self, "sound_missing", problem) end
  end
end

---@param self mw.SessionVoice
local function close_source(self)
  self.source.close()
  self.source = nil
  self.session.node:stop_speaking()
end

--- Opens or closes the microphone. Only a key of the player's leads here. A player who presses it may have plugged in a
--- headset, so the speakers get another try too.
function Voice:toggle_microphone()
  if self.source then return close_source(self) end
  local source, problem = open_device(self, "open_microphone")
  self.source, self.has_tried_speakers = source, false
  if not source then warn(self, "microphone_missing", problem) end
end

--- The program has been stopped and continued, as by Ctrl-Z and `fg`. The system went on recording while the screen
--- showed something else, and that must not be sent.
function Voice:resume()
  if not self.source then return end
  close_source(self)
  warn(self, "microphone_suspended")
end

--- The screen shows the setting only beside an open microphone, so otherwise the chat says it.
function Voice:toggle_activation()
  self.is_activated = not self.is_activated
  if not self.source then
    warn(self, self.is_activated and "microphone_activation_on" or "microphone_activation_off")
  end
end

---@param self mw.SessionVoice
local function speak(self)
  local samples, problem = self.source.read()
  local threshold = self.is_activated and 10 ^ (-self.session.flags.voice_threshold / 20) or 0
  if samples then problem = select(2, self.node:speak(samples, threshold)) end
  if samples and not problem then return end
  close_source(self)
  if problem then warn(self, "microphone_failed", problem) end
end

---@param self mw.SessionVoice
---@return string? problem
local function play(self)
  local count, problem = self.sink.wanted()
  if not count or count == 0 then return problem end
  local samples, why = self.node:hear(count)
  if not samples then return why end
  return (select(2, self.sink.write(samples)))
end

--- Moves the sound that is due. It runs after the nodes' updates, when the newest frames have just been read.
function Voice:update()
  if self.node ~= self.session.node then
    self.node = self.session.node
    if self.mutes then self.node:call("inherit_mutes", self.mutes) end
  end
  if self.source then speak(self) end
  local problem = self.sink and play(self)
  if not problem then return end
  self.sink.close()
  self.sink, self.has_tried_speakers = nil, false
  warn(self, "sound_failed", problem)
end

function Voice:close()
  if self.source then self.source.close() end
  if self.sink then self.sink.close() end
  self.source, self.sink = nil, nil
  if not self.session.flags.voice_out then return end
  local counts = self.node:call "voice_counts"
  local format = "received %d voice frames, %d of them too late; recovered %d and concealed %d"
  log(self, format:format(counts.received, counts.late, counts.recovered, counts.concealed))
end

return Voice
