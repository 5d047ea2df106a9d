--- Two homes behind NAT routers, and the internet between them, in network namespaces that touch nothing else.
---
---   ada, amy (192.168.1.x) - 203.0.113.11 - internet (203.0.113.1) - 203.0.113.12 - ben (192.168.2.2)
local uv = require "luv"

local homes = { RELAY = "203.0.113.1:27652" }

local PLACES = { "internet", "router1", "router2", "ada", "amy", "ben" }
local PREFIX = ("moonwire%d-"):format(uv.os_getpid())

--- `@name` is a namespace. Returns whether it all worked, and what it said.
local function sh(script)
  local pipe = assert(io.popen("exec 2>&1; set -e; PATH=$PATH:/usr/sbin:/sbin\n" .. script:gsub("@", PREFIX)))
  local output = pipe:read "a"
  return pipe:close() == true, output
end

local function plug(place, device, into, address, gateway)
  local script = [[ip -n @PLACE link add name DEVICE type veth peer name PLACE netns @INTO
    ip -n @INTO link set PLACE master lan up; ip -n @PLACE link set DEVICE up
    ip -n @PLACE address add ADDRESS/24 broadcast + dev DEVICE
  ]] .. (gateway and "ip -n @PLACE route add default via GATEWAY\n" or "")
  return (script:gsub("%u+", { PLACE = place, DEVICE = device, INTO = into, ADDRESS = address, GATEWAY = gateway }))
end

--- A router drops whatever was not asked for. A "cone" keeps an inside port's number towards everyone; a "symmetric"
--- one picks another for each destination.
function homes.set_nat(number, kind)
  return sh(([[ip netns exec @router%d nft 'flush ruleset; table ip home {
      chain leaving { type nat hook postrouting priority 100; oifname "wan" masquerade %s; }
      chain passing { type filter hook forward priority 0; iifname "wan" ct state new drop; }
      chain arriving { type filter hook input priority 0; iifname "wan" ct state new drop; }
    }']]):format(number, kind == "symmetric" and "fully-random" or ""))
end

function homes.remove()
  for _, place in ipairs { "alone", table.unpack(PLACES) } do
    sh("ip netns delete @" .. place)
  end
end

--- Returns false and why, where this user cannot make them.
function homes.build()
  local script = ""
  for _, place in ipairs(PLACES) do
    script = script .. ("ip netns add @%s; ip -n @%s link set lo up\n"):format(place, place)
  end
  for place, address in pairs { internet = "203.0.113.1", router1 = "192.168.1.1", router2 = "192.168.2.1" } do
    script = script
      .. ([[ip -n @PLACE link add name lan up type bridge; ip -n @PLACE address add ADDRESS/24 dev lan
        ip netns exec @PLACE sh -c 'echo 1 >/proc/sys/net/ipv4/ip_forward'
      ]]):gsub("%u+", { PLACE = place, ADDRESS = address })
  end
  local ok, output = sh(
    script
      .. plug("router1", "wan", "internet", "203.0.113.11")
      .. plug("router2", "wan", "internet", "203.0.113.12")
      .. plug("ada", "eth", "router1", "192.168.1.2", "192.168.1.1")
      .. plug("amy", "eth", "router1", "192.168.1.3", "192.168.1.1")
      .. plug("ben", "eth", "router2", "192.168.2.2", "192.168.2.1")
  )
  if ok then
    ok, output = homes.set_nat(1, "cone")
  end
  if not ok then homes.remove() end
  return ok, output
end

--- Makes the place "alone": one machine with loopback only, which also has 2001:db8:1::1 and 2001:db8:2::1.
--- Its IPv6 datagrams leave from the first of those unless the sender chooses, just as IPv4's leave from 127.0.0.1.
function homes.build_alone()
  local ok, output = sh [[ip netns add @alone; ip -n @alone link set lo up
    ip -n @alone address add 2001:db8:1::1/128 dev lo nodad
    ip -n @alone address add 2001:db8:2::1/128 dev lo nodad
    ip -n @alone -6 route delete local 2001:db8:2::1 table local
    ip -n @alone -6 route add local 2001:db8:2::1 dev lo table local src 2001:db8:1::1]]
  if not ok then homes.remove() end
  return ok, output
end

--- Runs a shell command in a place.
function homes.run(place, command) return sh(("ip netns exec @%s %s"):format(place, command)) end

--- Makes a place drop the datagrams that arrive and match an nftables expression.
function homes.drop(place, match)
  return homes.run(
    place,
    ("nft 'table inet lossy { chain arriving { type filter hook input priority 0; %s drop; }; }'"):format(match)
  )
end

--- Gives a router a new outside address, which makes it forget its mappings.
function homes.renumber(number, address)
  return homes.run(
    "router" .. number,
    ("sh -c 'ip address flush dev wan; ip address add %s/24 dev wan'"):format(address)
  )
end

--- The words that run a program there.
function homes.at(place, ...) return "ip", "netns", "exec", PREFIX .. place, ... end

return homes
