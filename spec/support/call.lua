--- Speech between real processes, over bad links. The spec and the benchmark share it.
local process = require "spec.support.process"
local speech = require "spec.support.speech"
local uv = require "luv"

local call = { ONE_WAY_MS = 50, JITTER_MS = 20, LOSS = 0.1 }

local TAIL_S = 1

--- Ada is heard by Ben alone.
local SERVER = [[mw.on("ready", function(player)
  if player.name == "Ben" then ben = player end
  if player.name == "Ada" then mw.voice(player, { ben }) end
end)]]

--- Starts a UDP proxy on loopback for one client. It delays, reorders and loses datagrams in both directions.
---@return string address
local function open_bad_link(scene, counts)
  local outer, inner, timer, queue, client = uv.new_udp(), uv.new_udp(), uv.new_timer(), {}, nil
  local server = { ip = "127.0.0.1", port = tonumber(scene.address:match "%d+$") }
  local function pass(socket, to, data)
    counts.sent = counts.sent + 1
    if math.random() < call.LOSS then
      counts.lost = counts.lost + 1
      return
    end
    local delay_ms = call.ONE_WAY_MS + (2 * math.random() - 1) * call.JITTER_MS
    queue[function() socket:try_send(data, to.ip, to.port) end] = uv.hrtime() + delay_ms * 1e6
  end
  assert(outer:bind("127.0.0.1", 0) and inner:bind("127.0.0.1", 0))
  outer:recv_start(function(_, data, from)
    client = from or client
    if data then pass(inner, server, data) end
  end)
  inner:recv_start(function(_, data)
    if data then pass(outer, client, data) end
  end)
  timer:start(1, 1, function()
    for send, due_ns in pairs(queue) do
      if due_ns <= uv.hrtime() then
        queue[send] = nil
        send()
      end
    end
  end)
  table.move({ outer, inner, timer }, 1, 3, #scene.handles + 1, scene.handles)
  return "127.0.0.1:" .. outer:getsockname().port
end

--- Ada speaks to Ben while Cy, who is not chosen, records too. Ben is behind a bad link, and with `links` = 2 so is
--- Ada. Returns what was `spoken`, what Ben `heard` from that instant on, the processes, and the proxy's counts.
function call.run(scene, links, words)
  local result = { sent = 0, lost = 0 }
  local function join(name, is_far, ...)
    local address = is_far and open_bad_link(scene, result) or scene.address
    local child = scene:start("join", address, "--headless", "--name", name, "--home", name, ...)
    child:expect "joined"
    return child
  end
  speech.write(scene.folder .. "/ada.wav", words)
  scene:write_mod("m", { server = SERVER })
  scene:serve()
  result.ben, result.cy = join("Ben", true, "--voice-out", "ben.wav"), join("Cy", false, "--voice-out", "cy.wav")
  result.ben:type "/help" -- its answer follows Ben's request for voice, even if that had to be sent again
  result.ben:expect "no commands"
  result.ada = join("Ada", links == 2, "--voice-in", "ada.wav")
  result.ada:expect "finished speaking"
  local due_ns = uv.hrtime() + TAIL_S * 1e9
  process.wait_for("the last words", function() return uv.hrtime() > due_ns end)
  for _, child in ipairs { result.ben, result.cy, result.ada } do
    assert(child:stop() == 0, child.err)
  end
  local offset_s = result.ada:expect "from Unix time ([%d.]+)" - result.ben:expect "from Unix time ([%d.]+)"
  result.spoken = speech.read(scene.folder .. "/ada.wav")
  result.heard = speech.read(scene.folder .. "/ben.wav"):sub(2 * math.floor(offset_s * speech.RATE) + 1)
  return result
end

return call
