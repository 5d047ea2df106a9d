--- The library's option `reconnect` follows a fleet's moves. Traveller.cs is the game.
local Cluster = require "spec.support.cluster"
local process = require "spec.support.process"
local uv = require "luv"

it("a game follows a move, stays if that fails, and then reconnects to its new server", function()
  local scene = process.scene()
  finally(function() scene:close() end)
  assert.equal(0, scene:spawn("cp", { "-r", uv.cwd() .. "/spec/dotnet/mods", "." }):wait())
  local cluster = Cluster.start(scene, 1)
  local address = cluster:serve("north", "--server-name=North"):expect "listening on (%S+)"
  local south = cluster:serve("south", "--server-name=South")
  cluster:serve("shut", "--advertise=127.0.0.1:" .. address:match "%d+$") -- where another key answers
  process.wait_for("all three", function() return #cluster:ctl("north", "fleet", "status").servers == 3 end)

  local game = scene:spawn("dotnet", { os.getenv "MOONWIRE_DOTNET_TESTS", address })
  game:expect "ready North"
  game:type "/visit shut"
  game:expect "chat you stay"
  game:type "/visit south"
  game:expect "despawn %c.*moved south%cspawn .*ready South"
  assert.not_matches("closed", game.out)
  assert.same({ 0, 1 }, { cluster:ctl("north", "status").players, cluster:ctl("south", "status").players })

  local listening = south:expect "listening on (%S+)"
  south:stop()
  game:expect "reconnecting"
  cluster:serve("south", "--server-name=Again", "--listen", listening)
  game:expect "ready Again"
end)
