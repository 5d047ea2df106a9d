--- Gets a player back onto a server that they have lost. Each attempt is a new node; the old one stays on the screen,
--- and answers what is typed, until an attempt gets in.
local loop = require "moonwire.program.base.loop"
local uv = require "luv"

local FIRST_WAIT_S, LONGEST_WAIT_S, GIVE_UP_S = 0.5, 15, 15 * 60

--- Why a connection can end without anybody having meant this player to leave; and what else an attempt can meet.
local LOSSES = { timeout = true, stopped = true, unsaved = true, unsealed = true, slow = true }
local SETBACKS = {
  unreachable = true,
  no_address = true,
  handshake = true,
  full = true,
  no_relay = true,
  no_room = true,
  relay_full = true,
}

---@param session mw.Play
---@param connect fun(): mw.CoreNode may raise
---@param show fun(notice: mw.Notice)
---@return fun(notice: mw.Notice) on_notice
return function(session, connect, show)
  local timer, sweeper, wait_s, lost_at, has_played = uv.new_timer(), uv.new_timer(), FIRST_WAIT_S, nil, false
  local attempt ---@type mw.CoreNode?
  local on_notice

  ---@param message string
  local function say(message) show { type = "link", text = message } end

  local function try()
    if loop.is_stopping() then return end
    local ok, node = pcall(connect)
    if not ok then return on_notice { type = "closed", reason = "unreachable", text = tostring(node) } end
    loop.add(node, session.on_notice)
    if attempt then loop.remove(attempt) end
    attempt = node
  end

  ---@param notice mw.Notice
  function on_notice(notice)
    if notice.type == "ready" and attempt then
      local old = session.node
      session.node, attempt, lost_at, wait_s = attempt, nil, nil, FIRST_WAIT_S
      sweeper:start(0, 0, loop.guard(function() loop.remove(old) end))
      say "Reconnected."
    end
    has_played = has_played or notice.type == "ready"
    local passing = notice.type == "closed" and (LOSSES[notice.reason] or (lost_at and SETBACKS[notice.reason]))
    if not passing or not has_played or loop.is_stopping() then return show(notice) end
    lost_at = lost_at or uv.now()
    if uv.now() - lost_at > GIVE_UP_S * 1000 then return show(notice) end
    local seconds = wait_s * (1 + math.random() / 2) -- so that a server's players do not all come back at once
    wait_s = math.min(wait_s * 2, LONGEST_WAIT_S)
    say(("%s Trying to reconnect in %.1f s; /quit leaves."):format((notice.text:gsub("[^.!?]$", "%0.")), seconds))
    timer:start(math.floor(seconds * 1000), 0, loop.guard(try))
  end

  return on_notice
end
