--- Sound between the harness's clients, on the virtual clock.
local inline = require "spec.support.inline"

local talk = {}

local STEP_S, STEP_SAMPLES = 0.005, 240

--- A server on which all hear all. `parts` may add a client script, or more to the server's.
function talk.serve(parts, options)
  parts = parts or {}
  parts.server = (parts.server or "") .. ' mw.on("join", function(player) mw.voice(player, "everyone") end)'
  return inline.serve(parts, options)
end

--- Lets time pass while each client in `spoken` speaks its samples, and returns what the listener hears. As with real
--- devices, a sample is given only after its time, and taken before its time.
function talk.run(server, spoken, listener, seconds, threshold)
  local heard = {}
  for step = 1, math.floor(seconds / STEP_S + 0.5) do
    heard[step] = listener and assert(listener.node:hear(STEP_SAMPLES))
    server:advance(STEP_S)
    for client, samples in pairs(spoken) do
      local piece = samples:sub(2 * (step - 1) * STEP_SAMPLES + 1, 2 * step * STEP_SAMPLES)
      assert(client.node:speak(piece, threshold))
      if piece == "" then assert(client.node:stop_speaking()) end
    end
  end
  return table.concat(heard)
end

return talk
