--- `moonwire find`, and the search behind the list that `join` shows.
local Survey = require "moonwire.program.net.survey"
local address = require "moonwire.shared.address"
local columns = require "moonwire.shared.columns"
local core = require "moonwire.core"
local home = require "moonwire.program.cli.home"
local invite = require "moonwire.shared.invite"
local json = require "moonwire.program.base.json"
local loop = require "moonwire.program.base.loop"
local text = require "moonwire.text"

local find = {}

---@class mw.Found
---@field target mw.Target
---@field source "lan"|"relay"|"asked"|"recent"
---@field listing mw.Listing? none if it did not answer
---@field ping_ms integer?

---@class mw.Search
---@field survey mw.Survey
---@field found mw.Found[]
---@field problem string?

--- Of two answers from one server, IPv4 wins over IPv6, because a broadcast only finds a link-local IPv6 address, which
--- means nothing on another machine. Otherwise the quicker wins.
---@param new mw.Found
---@param old mw.Found
---@return boolean
local function is_better(new, old)
  if not old.listing or not new.listing then return not old.listing end
  local function is_ipv6(item) return item.source == "lan" and item.target.direct.host:find ":" ~= nil end
  if is_ipv6(new) ~= is_ipv6(old) then return is_ipv6(old) end
  return new.ping_ms < old.ping_ms
end

--- Adds an answer. One server may answer at several addresses, and is listed once.
---@param found mw.Found[]
---@param new mw.Found
local function merge(found, new)
  for index, old in ipairs(found) do
    local is_twin = old.listing and new.listing and old.listing.key == new.listing.key and old.source == new.source
    if old.target == new.target or is_twin then
      if is_better(new, old) then found[index] = new end
      return
    end
  end
  found[#found + 1] = (new.listing or new.source ~= "lan") and new or nil
end

--- Starts asking. With `targets` on the command line, only those and the relay are asked.
---@param flags table the command line
---@return mw.Search
function find.start(flags)
  local reader, cache = core.node(), select(2, home.folders(flags))
  local search = { found = {} }
  search.survey = Survey.new(function(sighting)
    local listing = sighting.listing and reader:call("read_listing", sighting.listing, flags.mods, cache)
    local ping_ms = listing and math.floor(sighting.ping_ms + 0.5)
    merge(search.found, { target = sighting.target, source = sighting.source, listing = listing, ping_ms = ping_ms })
  end)
  for _, target in ipairs(flags.targets or {}) do
    search.survey:ask(target, "asked")
  end
  if not flags.no_lan and not (flags.targets or {})[1] then search.survey:ask_around() end
  local relay = address.parse(flags.relay, address.RELAY_PORT)
  if relay then search.survey:ask_relay(relay, function(problem) search.problem = problem end) end
  return search
end

---@param listing mw.Listing
---@return string
function find.describe_mods(listing)
  if not listing.compatible then return ("needs protocol %d"):format(listing.protocol) end
  local counts, bytes = { same = 0, differs = 0, missing = 0 }, 0
  for _, mod in ipairs(listing.mods) do
    counts[mod.here], bytes = counts[mod.here] + 1, bytes + (mod.here == "same" and 0 or mod.size)
  end
  if bytes == 0 then return "mods match" end
  local differing = counts.differs > 0 and (", %d unlike yours"):format(counts.differs) or ""
  return ("%d to download (%d KiB)%s"):format(#listing.mods - counts.same, bytes // 1024 + 1, differing)
end

---@param listing mw.Listing
---@return string
function find.describe_access(listing)
  return listing.password and "password" or listing.allow_list and "allow list" or "open"
end

--- Puts those that answered first, by their ping.
---@param found mw.Found[]
function find.sort(found)
  table.sort(found, function(a, b)
    if a.ping_ms ~= b.ping_ms then return (a.ping_ms or math.huge) < (b.ping_ms or math.huge) end
    return invite.write(a.target) < invite.write(b.target)
  end)
end

---@param servers table[]
---@param with_mods boolean
local function print_table(servers, with_mods)
  local rows, mods =
    { { "NAME", "PLAYERS", "PING", "ACCESS", "MODS", "JOIN" } }, { { "MOD", "VERSION", "HASH", "HERE" } }
  for _, listing in ipairs(servers) do
    local players = ("%d/%d"):format(listing.players, listing.max_players)
    rows[#rows + 1] = {
      text.cut(listing.name, 40),
      players,
      listing.ping_ms .. " ms",
      find.describe_access(listing),
      find.describe_mods(listing),
      listing.join,
    }
    for _, mod in ipairs(listing.mods) do
      mods[#mods + 1] = { mod.name, mod.version, mod.hash:sub(1, 8), mod.here }
    end
  end
  print(columns(rows) .. (with_mods and mods[2] and "\n\n" .. columns(mods) or ""))
end

---@param item mw.Found
---@return string?
local function find_problem(item)
  local target = item.target
  if item.listing then return invite.without_old_pass(target) ~= target and "that invite's pass has expired" or nil end
  if target.relay then
    return ("no answer from the relay %s, or from the host there"):format(address.show(target.relay))
  end
  local is_relay = target.direct.port == address.RELAY_PORT
  return "no answer from "
    .. invite.describe(target)
    .. (is_relay and "; for a relay's list, write --relay ADDRESS" or "")
end

---@param flags table the command line
---@return integer exit_code
function find.run(flags)
  local search, servers = find.start(flags), {}
  loop.run_until(function() return search.survey:is_done() end)
  local problems = { search.problem }
  find.sort(search.found)
  for _, item in ipairs(search.found) do
    local listing = item.listing --[[@as table?]]
    if listing then
      listing.join, listing.ping_ms, listing.source = invite.write(item.target), item.ping_ms, item.source
      listing.mods_match = find.describe_mods(listing) == "mods match"
    end
    servers[#servers + 1] = listing
    problems[#problems + 1] = find_problem(item)
  end
  if flags.json then
    print(json.encode { ok = not problems[1], servers = servers, problems = problems })
  elseif servers[1] then
    print_table(servers, #flags.targets == 1 and #servers == 1)
  elseif flags.no_lan and not flags.relay and not flags.targets[1] then
    print "Nobody was asked. With --no-lan, give an address or --relay ADDRESS."
  elseif not problems[1] then
    print "No server answered. One on this network must listen on 0.0.0.0; --relay ADDRESS asks a relay for its list."
  end
  for _, problem in ipairs(flags.json and {} or problems) do
    io.stderr:write("moonwire: ", text.clean(problem), "\n")
  end
  return problems[1] and 1 or 0
end

return find
