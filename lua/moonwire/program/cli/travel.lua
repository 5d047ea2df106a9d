--- Follows a server that moves its player to another. A second node joins there, unseen, and takes the screen only once
--- the first server lets go.
local invite = require "moonwire.shared.invite"
local loop = require "moonwire.program.base.loop"
local uv = require "luv"

local GOODBYE_MS, MAX_HELD = 1000, 2000

--- If the first server is lost while the second is ready, that one has the player's data, or is about to.
local LOSSES = { timeout = true, stopped = true, unsaved = true }

---@class mw.Trip
---@field target mw.Target
---@field name string
---@field node mw.CoreNode?
---@field held mw.Notice[]? nil once it has the screen
---@field is_ready boolean?

---@param node mw.CoreNode?
local function dismiss(node)
  if not node then return end
  node:call "stop"
  local timer = uv.new_timer()
  timer:start(
    GOODBYE_MS,
    0,
    loop.guard(function()
      timer:close()
      loop.remove(node)
    end)
  )
end

---@param session mw.Play
---@param connect fun(target: mw.Target): mw.CoreNode may raise
---@param settle_at fun(target: mw.Target) that is the player's server from now on
---@param pass_on fun(notice: mw.Notice)
---@return fun(notice: mw.Notice)
return function(session, connect, settle_at, pass_on)
  local trip ---@type mw.Trip?

  ---@param own mw.Trip
  local function set_out(own)
    local ok, node = pcall(connect, own.target)
    if not ok then return session.node:call("stay", tostring(node)) end
    own.node = node
    loop.add(node, function(notice)
      if not own.held and session.node == node then session.on_notice(notice) end
      if not own.held then return end
      if #own.held < MAX_HELD or notice.type == "ready" or notice.type == "closed" then
        table.insert(own.held, notice)
      end
      own.is_ready = own.is_ready or notice.type == "ready"
      if notice.type == "closed" and trip == own then session.node:call("stay", notice.text) end
    end)
  end

  ---@param own mw.Trip
  local function arrive(own)
    local held = assert(own.held)
    dismiss(session.node)
    session.node, own.held, trip = assert(own.node), nil, nil
    settle_at(own.target)
    pass_on { type = "link", text = ("You are now on %s."):format(own.name) }
    for _, notice in ipairs(held) do
      session.on_notice(notice)
    end
  end

  return function(notice)
    local is_end = notice.type == "closed"
    if is_end and trip and trip.node and (notice.reason == "moved" or trip.is_ready and LOSSES[notice.reason]) then
      return arrive(trip)
    end
    if trip and (is_end or notice.type == "move" or notice.type == "stay") then
      dismiss(trip.node)
      trip = nil
    end
    if notice.type ~= "move" or loop.is_stopping() then return pass_on(notice) end
    trip = { target = assert(invite.read(notice.address)), name = notice.name, held = {} }
    set_out(trip)
  end
end
