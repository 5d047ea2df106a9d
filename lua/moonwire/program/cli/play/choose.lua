--- The menus of `join` without an address: the servers that can be found, the recent ones, and hosting a game.
local Survey = require "moonwire.program.net.survey"
local address = require "moonwire.shared.address"
local canvas = require "moonwire.program.terminal.canvas"
local config = require "moonwire.program.cli.config"
local control = require "moonwire.program.cli.control"
local core = require "moonwire.core"
local find = require "moonwire.program.cli.find"
local home = require "moonwire.program.cli.home"
local invite = require "moonwire.shared.invite"
local menu = require "moonwire.program.terminal.menu"
local on_close = require "moonwire.shared.on_close"
local options = require "moonwire.shared.options"
local socket = require "moonwire.program.net.socket"
local text = require "moonwire.text"
local words = require "moonwire.program.base.words"

local choose = {}

---@param item mw.Found
---@param name string? for one that has not answered
---@param state string?
---@return mw.MenuRow
local function row_of(item, name, state)
  local listing, id = item.listing, item.source .. invite.write(item.target)
  if not listing then return { id = id, text = "  " .. name, note = state, style = "dim", value = item } end
  local note = ("%s  %s  %d/%d  %3d ms"):format(
    find.describe_mods(listing),
    find.describe_access(listing),
    listing.players,
    listing.max_players,
    item.ping_ms
  )
  return { id = id, text = "  " .. listing.name, note = note, value = item }
end

---@param flags table
---@param search mw.Search
---@param recent {target: mw.Target, name: string}[]
---@param problem string?
---@return mw.MenuRow[]
local function list_rows(flags, search, recent, problem)
  local rows, is_done = {}, search.survey:is_done()
  local function add_section(source, title, failure)
    rows[#rows + 1] = { text = title, style = "blue" }
    local before = #rows
    for _, item in ipairs(search.found) do
      rows[#rows + 1] = item.source == source and row_of(item) or nil
    end
    if #rows == before then
      rows[#rows + 1] =
        { text = "  " .. (failure or words.say(is_done and "menu_none" or "menu_looking")), style = "grey" }
    end
  end
  for index, line in ipairs(problem and canvas.wrap(problem, 74) or {}) do
    rows[index] = { text = line, style = "red" }
  end
  find.sort(search.found)
  if not flags.no_lan then add_section("lan", words.say "menu_lan") end
  if flags.relay then add_section("relay", words.say("menu_relay", { relay = flags.relay }), search.problem) end
  rows[#rows + 1] = recent[1] and { text = words.say "menu_recent", style = "blue" }
  for _, entry in ipairs(recent) do
    local item = { target = entry.target, source = "recent" }
    for _, other in ipairs(search.found) do
      item = other.target == entry.target and other or item
    end
    rows[#rows + 1] = row_of(
      item,
      ("%s (%s)"):format(entry.name, invite.describe(entry.target)),
      is_done and words.say "menu_no_answer" or "…"
    )
  end
  rows[#rows + 1] = { text = "" }
  rows[#rows + 1] = { id = "type", text = words.say "menu_type" }
  rows[#rows + 1] = { id = "host", text = words.say "menu_host" }
  return rows
end

--- Sets the target to a server from the list. One that was found on the network must have the key in its listing,
--- unless a key is remembered for its address, which takes precedence.
---@param flags table
---@param item mw.Found
local function choose_server(flags, item)
  local target, listing = item.target, item.listing
  local known = item.source ~= "lan" or home.known_key((home.folders(flags)), invite.write(target))
  flags.target = known and target
    or { direct = target.direct, key = text.unhex(assert(listing).key):sub(1, invite.KEY_BYTES) }
end

--- Finds a free port among those that `find` asks, so that the game will be found. Returns 0 if all are taken.
---@return integer
local function free_port()
  for port = address.DEFAULT_PORT, address.DEFAULT_PORT + Survey.PORTS - 1 do
    local ok, handle = pcall(socket.open, { host = "0.0.0.0", port = port }, function() end)
    if ok then
      handle:close()
      return port
    end
  end
  return 0
end

--- Asks which game to host, and turns the flags into those of `host`. Each game has its own world in the player's home.
---@param flags table
---@return boolean? chosen
local function choose_game(flags)
  local dir, folder = flags.mods or "mods", home.folders(flags)
  local games, has_chat = core.node():call("games", dir, config.shipped_mods())
  local heading = not games[1] and "menu_no_games" or flags.relay and "menu_reach_relay" or "menu_reach_lan"
  local rows = { { text = words.say(heading, { folder = dir }), style = "grey" } }
  for _, name in ipairs(games) do
    local is_running = control.ask(folder .. "/worlds/" .. name, { "status" }).ok
    rows[#rows + 1] = {
      id = not is_running and name or nil,
      text = "  " .. name,
      note = is_running and words.say "menu_running" or nil,
    }
  end
  local row = menu.pick(words.say "menu_host", function() return rows end)
  if not row then return false end
  flags.password = flags.password
    or menu.ask(words.say "menu_new_password", options.server.password.check, { is_secret = true })
  if not flags.password then return false end
  flags.command, flags.listen, flags.data = "host", "0.0.0.0:" .. free_port(), folder .. "/worlds/" .. row.id
  flags.password = flags.password ~= "" and flags.password or nil
  flags.load, flags.home = { row.id, has_chat and row.id ~= "chat" and "chat" or nil }, folder
  flags.server_name = text.cut(text.clean(("%s's %s"):format(flags.name or os.getenv "USER" or "Player", row.id)), 100)
  return true
end

---@return table closer
local function take_terminal()
  canvas.open()
  return on_close(function() canvas.close() end)
end

--- Shows the list of servers. The player's choice is written to the flags: as a `target`, or as the flags of `host`.
---@param flags table
---@param problem string? what came of the last choice
---@return boolean chosen
function choose.server(flags, problem)
  local _ <close> = take_terminal()
  local readable, recent = pcall(home.recent, (home.folders(flags)))
  if not readable then
    problem, recent = problem or words.say("recent_unreadable", { why = tostring(recent) }), {}
  end
  local search
  local function search_again()
    if search then search.survey:close() end
    search = find.start(flags)
    for _, entry in ipairs(recent) do
      search.survey:ask(entry.target, "recent")
    end
  end
  search_again()
  local row
  repeat
    row = menu.pick(
      words.say "menu_play",
      function() return list_rows(flags, assert(search), recent, problem) end,
      search_again
    )
    if row and (row.id == "type" or row.typed) then
      local line = menu.ask(
        words.say "menu_address",
        function(line) return select(2, invite.read(line)) end,
        { start = row.typed }
      )
      flags.target = line and invite.read(line) or nil
    elseif row and row.value then
      choose_server(flags, row.value)
    end
  until not row or flags.target or (row.id == "host" and choose_game(flags))
  assert(search).survey:close()
  return row and true or false
end

--- Asks a host whose game has moved whether to join it there.
---@param name string the new host's
---@return "join"|"standby"|nil choice
function choose.successor(name)
  local _ <close> = take_terminal()
  local rows = {
    { text = words.say("menu_superseded", { name = name }), style = "grey" },
    { id = "join", text = "  " .. words.say("menu_join_successor", { name = name }) },
    { id = "standby", text = "  " .. words.say "menu_stand_by" },
    { id = "quit", text = "  " .. words.say "menu_quit" },
  }
  local row = menu.pick(words.say "menu_moved", function() return rows end)
  return row and row.id ~= "quit" and row.id or nil
end

--- Asks for the server's password. An invite's pass is dropped, since the server has just refused it.
---@param flags table
---@param why string
---@return boolean given
function choose.password(flags, why)
  local _ <close> = take_terminal()
  local more =
    { is_secret = true, remark = why == words.say "join_password_needed" and words.say "menu_password_needed" or why }
  flags.password, flags.target.pass =
    menu.ask(words.say "menu_password", options.server.password.check, more) or nil, nil
  return flags.password ~= nil
end

return choose
