--- Real NATS nodes on loopback, and Moonwire servers in their fleet.
local inline = require "spec.support.inline"
local json = require "dkjson"
local process = require "spec.support.process"
local uv = require "luv"

local Cluster = {}
Cluster.__index = Cluster

--- NATS cannot be asked to pick its ports. These lie below those that the system hands out, so that no other socket
--- takes one before its node listens, or while it is down.
local FIRST_PORT, PORTS = 12000, 15000
local last_port = ("<I4"):unpack(assert(uv.random(4))) % PORTS

function Cluster.free_port()
  last_port = (last_port + 1) % PORTS
  local probe = uv.new_tcp()
  local is_free = probe:bind("127.0.0.1", FIRST_PORT + last_port) and probe:getsockname()
  probe:close()
  uv.run "nowait"
  return is_free and FIRST_PORT + last_port or Cluster.free_port()
end

--- `more` is added to each node's configuration.
function Cluster.start(scene, count, more)
  local self, routes, urls = setmetatable({ scene = scene, nodes = {}, servers = {}, ports = {} }, Cluster), {}, {}
  for number = 1, count do
    self.ports[number], routes[number] = Cluster.free_port(), "127.0.0.1:" .. Cluster.free_port()
    urls[number] = "nats://127.0.0.1:" .. self.ports[number]
  end
  for number = 1, count do
    local cluster = ('cluster { name: c, listen: "%s", routes: ["nats://%s"] }'):format(
      routes[number],
      table.concat(routes, '", "nats://')
    )
    local config = 'server_name: n%d\nlisten: "127.0.0.1:%d"\njetstream { store_dir: n%d }\n%s\n%s\n'
    inline.write(scene.folder, {
      ["n" .. number .. ".conf"] = config:format(
        number,
        self.ports[number],
        number,
        count > 1 and cluster or "",
        more or ""
      ),
    })
    self:start_node(number)
  end
  self.url = table.concat(urls, ",")
  return self
end

function Cluster:start_node(number)
  self.nodes[number] = self.scene:spawn("nats-server", { "-c", "n" .. number .. ".conf" })
  self.nodes[number]:expect "Server is ready"
end

--- The ends of all the logs, for a failure's message.
function Cluster:logs()
  local parts = {}
  for _, group in ipairs { self.nodes, self.servers } do
    for name, child in pairs(group) do
      parts[#parts + 1] = ("\n-- %s\n%s"):format(name, child.err:sub(-1500))
    end
  end
  return table.concat(parts)
end

--- Of the streams of the mods' data, the one that holds any.
function Cluster:written_stream()
  for number = 1, 8 do
    local block =
      uv.fs_stat(("%s/n1/jetstream/$G/streams/KV_moonwire_data%d/msgs/1.blk"):format(self.scene.folder, number))
    if block and block.size > 0 then return "data" .. number end
  end
end

--- The number of the node that leads a bucket, by their logs.
function Cluster:leader_of(bucket)
  local latest, leader = "", nil
  for number, node in ipairs(self.nodes) do
    for time in node.err:gmatch("%] (%S+ %S+) [^\n]*new stream leader for '[^']*" .. bucket .. "'") do
      if time > latest then
        latest, leader = time, number
      end
    end
  end
  return assert(leader)
end

--- Asks NATS how many keys of a bucket are this prefix, a dot and one more word.
function Cluster:count_keys(bucket, prefix)
  local query = json.encode { subjects_filter = ("$KV.moonwire_%s.%s.*"):format(bucket, prefix) }
  local request = 'CONNECT {"verbose":false}\r\nSUB answer 1\r\n'
    .. "PUB $JS.API.STREAM.INFO.KV_moonwire_%s answer %d\r\n%s\r\n"
  local socket, received = uv.new_tcp(), ""
  socket:connect("127.0.0.1", self.ports[1], function()
    socket:read_start(function(_, data) received = received .. (data or "") end)
    socket:write(request:format(bucket, #query, query))
  end)
  local answer = process.wait_for("NATS", function() return received:match "\nMSG [^\n]*\n([^\r]*)\r\n" end)
  socket:close()
  local count = 0
  for _ in pairs(assert(json.decode(answer).state, answer).subjects or {}) do
    count = count + 1
  end
  return count
end

--- Its data folder has its name. It comes back at the address that it had.
function Cluster:serve(name, ...)
  local address = (self.servers[name] or {}).address or "127.0.0.1:0"
  local server =
    self.scene:start("serve", "--listen", address, "--data", name, "--fleet", self.url, "--fleet-name", name, ...)
  self.servers[name], server.address = server, server:expect "listening on (%S+)"
  return server
end

--- Returns the answer, and the process.
function Cluster:ctl(name, ...)
  local child = self.scene:run("ctl", "--json", "--data", name, ...)
  return assert(json.decode(child.out), child.err), child
end

function Cluster:eval(name, mod, code)
  local answer = self:ctl(name, "eval", mod, code)
  return table.unpack(assert(answer.values, answer.error))
end

function Cluster:await(name, mod, code)
  return process.wait_for(code .. " on " .. name, function() return self:eval(name, mod, code) end)
end

function Cluster:join(server, player, ...)
  self.scene.address = self.servers[server].address
  local child = self.scene:join(player, ...)
  child:expect "joined"
  return child
end

return Cluster
