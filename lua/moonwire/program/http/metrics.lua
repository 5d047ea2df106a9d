--- A server's overview in Prometheus's text format. No player's name is in it.
local text = require "moonwire.text"
local uv = require "luv"

--- Each row has a metric's name, the field that it comes from, and its help. A name that ends in _total is a counter.
local OF_SERVER = {
  { "uptime_seconds", "uptime_s", "Time since the server started." },
  { "players", "players", "Players who are online." },
  { "max_players", "max_players", "The most players at once." },
  { "joins_total", "joins", "Players who were let in." },
  { "leaves_total", "leaves", "Players who left." },
  { "handshakes_total", "handshakes", "Handshakes that were completed." },
  { "ignored_connects_total", "ignored_connects", "Attempts to connect past the limit on handshakes." },
  { "ticks_total", "ticks", "Ticks that ran." },
  { "late_ticks_total", "late_ticks", "Ticks that had not run when the next was due." },
  { "skipped_ticks_total", "skipped_ticks", "Ticks that were given up after a stall." },
  { "received_bytes_total", "bytes_in", "Encrypted bytes from players." },
  { "sent_bytes_total", "bytes_out", "Encrypted bytes to players." },
  { "received_datagrams_total", "datagrams_in", "UDP datagrams received." },
  { "sent_datagrams_total", "datagrams_out", "UDP datagrams sent." },
  { "received_voice_frames_total", "voice_frames_in", "Voice frames from speakers, with those that were dropped." },
  { "sent_voice_frames_total", "voice_frames_out", "Voice frames forwarded, counted for each listener." },
}
local OF_MOD = {
  { "mod_generation", "generation", "Counts a mod's reloads, from 1." },
  { "mod_memory_bytes", "memory_bytes", "The size of a mod's Lua heap." },
  { "mod_callback_seconds_total", "time_s", "Time in a mod's callbacks, since it was last loaded." },
  { "mod_errors_total", "errors", "Errors in a mod's scripts." },
}

--- Formats a label. The value is escaped, since a mod's denial reason may hold any bytes.
---@param name string
---@param value string
---@return string
local function label(name, value) return ('{%s="%s"}'):format(name, (text.clean(value):gsub('[\\"]', "\\%0"))) end

--- Sums counts by their label, since two reasons can be the same once they are escaped.
---@param counts table<string, integer> by reason
---@return table<string, integer>
local function by_label(counts)
  local sums = {}
  for reason, count in pairs(counts) do
    sums[label("reason", reason)] = (sums[label("reason", reason)] or 0) + count
  end
  return sums
end

---@param overview {status: table, mods: table[], tick_times: mw.TickTimes}
---@return string
return function(overview)
  local lines, family = {}, ""
  local function declare(name, help, kind)
    family, kind = "moonwire_" .. name, kind or name:find "_total$" and "counter" or "gauge"
    lines[#lines + 1] = ("# HELP %s %s\n# TYPE %s %s\n"):format(family, help, family, kind)
  end
  local function add(suffix, value) lines[#lines + 1] = ("%s%s %.15g\n"):format(family, suffix, value) end

  for _, metric in ipairs(OF_SERVER) do
    declare(metric[1], metric[3])
    add("", overview.status[metric[2]])
  end
  declare("resident_memory_bytes", "The process's memory.")
  add("", uv.resident_set_memory() or 0)

  declare("tick_duration_seconds", "How long the server was busy in each tick.", "histogram")
  for _, bucket in ipairs(overview.tick_times) do
    add("_bucket" .. label("le", ("%g"):format(bucket.bound_s)), bucket.count)
  end
  add('_bucket{le="+Inf"}', overview.tick_times.count)
  add("_sum", overview.tick_times.sum_s)
  add("_count", overview.tick_times.count)

  local refusals = by_label(overview.status.refusals)
  declare("refusals_total", "Messages and joins that were refused.")
  for _, labels in ipairs(text.sorted_keys(refusals)) do
    add(labels, refusals[labels])
  end

  declare("ignored_datagrams_total", "Datagrams that were dropped before they reached a connection.")
  for _, reason in ipairs(text.sorted_keys(overview.status.ignored)) do
    add(label("reason", reason), overview.status.ignored[reason])
  end

  declare("dropped_voice_frames_total", "Voice frames that were not forwarded.")
  for _, reason in ipairs(text.sorted_keys(overview.status.voice_dropped)) do
    add(label("reason", reason), overview.status.voice_dropped[reason])
  end

  for _, metric in ipairs(OF_MOD) do
    declare(metric[1], metric[3])
    for _, mod in ipairs(overview.mods) do
      mod.time_s = mod.time_ms / 1000
      add(label("mod", mod.name), mod[metric[2]])
    end
  end
  return table.concat(lines)
end
