--- Sending and handling messages, on both sides. holds.lua keeps track of holds.
local arguments = require "moonwire.sandbox.arguments"
local callback = require "moonwire.sandbox.callback"
local defaults = require "moonwire.shared.wording"
local events = require "moonwire.sandbox.events"
local guards = require "moonwire.sandbox.guards"
local mod = require "moonwire.sandbox.mod"
local overruns = require "moonwire.sandbox.overruns"
local plain = require "moonwire.sys.plain"
local roster = require "moonwire.sys.roster"
local rpc = require "moonwire.sys.rpc"
local tasks = require "moonwire.sandbox.tasks"
local text = require "moonwire.shared.text"
local trace = require "moonwire.sandbox.trace"
local transaction = require "moonwire.sys.transaction"

local mw, entries = mod.mw, mod.entries
local messages = {}

---@alias mw.Handler {info: mw.MessageInfo, fn: function, label: string}

local handlers = {} ---@type table<integer, mw.Handler>
local wording = {} ---@type table<string, string>
local waiting, last_token = {}, 0 ---@type table<integer, mw.Task>, integer

local asked = {} ---@type table<integer, table> while tracing: what each unanswered request was about

---@param name string
---@param verb string
---@param kind string
---@param other_kind string?
---@return mw.MessageInfo
function messages.require_kind(name, verb, kind, other_kind)
  local info = mod.declared("messages", name)
  if info.kind ~= kind and info.kind ~= other_kind then
    text.fail(
      '%s is for %ss, and "%s" is declared as %s',
      verb,
      other_kind and kind .. "s and " .. other_kind or kind,
      name,
      info.kind
    )
  end
  return info
end

---@param id integer
---@return mw.MessageInfo
function messages.info(id)
  for _, info in pairs(mod.messages) do
    if info.id == id then return info end
  end
  return { id = id, name = "a message of another generation", kind = "", fields = {} }
end

---@param name string
function messages.handler(name) return handlers[mod.messages[name].id] end

function mw.wording(texts)
  mod.expect(texts, "table", "mw.wording's argument")
  for reason, words in pairs(texts) do
    transaction.assign(wording, reason, callback.deny(reason, words).text)
  end
end

---@param denial mw.Denial
---@return string
function messages.word(denial)
  local reason = denial.reason
  return denial.text or wording[reason] or defaults[reason] or reason
end

---@param reason string
---@return string
function entries.word(reason) return messages.word { reason = reason } end

---@param info mw.MessageInfo
---@param fn function
---@return function
local function guarded(info, fn)
  return function(player, fields, down)
    local denial = guards.check(info.by, player, fields)
    if denial then return denial end
    return fn(player, fields, down)
  end
end

---@param owner function the mod's handler, which is switched off for some
---@param fn function
---@return function
local function restricted(owner, fn)
  return function(...)
    if overruns.is_off(owner) then return callback.deny "error" end
    return fn(...)
  end
end

---@param info mw.MessageInfo
---@param fn function
---@return function
local function traced(info, fn)
  return function(player, fields, down)
    local results = table.pack(fn(player, fields, down))
    local result = results[1]
    if not rpc.check_reply(info.id, table.unpack(results, 1, results.n)) then
      return table.unpack(results, 1, results.n)
    end
    if transaction.touched() or result ~= nil or info.kind == "hold" then
      trace.message("effect", info, " from " .. player.name, fields)
    else
      trace.message("drop", info, (" from %s: it changed nothing"):format(player.name), fields)
    end
    return result
  end
end

--- A server's core calls a handler itself, so it gets a function that does all that is due.
---@param handler mw.Handler
local function install(handler)
  local info, fn = handler.info, handler.fn
  if mod.side == "client" then return end
  if info.by.name ~= "anyone" then fn = guarded(info, fn) end
  if overruns.is_restricted(handler.fn) then fn = restricted(handler.fn, fn) end
  rpc.set_handler(info.id, handler.label, callback.explain, mod.traced and traced(info, fn) or fn)
end

function mod.reinstall_handlers()
  for _, handler in pairs(handlers) do
    install(handler)
  end
end

function mw.handle(name, fn)
  mod.expect(fn, "function", "the handler")
  local info = mod.declared("messages", name)
  if not mod.messages[name] then text.fail('only the mod that declares "%s" can handle it', name) end
  if (info.kind == "event") ~= (mod.side == "client") then
    text.fail('"%s" is declared as %s, so it is not handled on the %s', name, info.kind, mod.side)
  end
  if handlers[info.id] then text.fail('"%s" already has a handler', name) end
  local handler = { info = info, fn = fn, label = ('the handler of "%s"'):format(name) }
  transaction.assign(handlers, info.id, handler)
  transaction.defer(function() install(handler) end)
end

--- Mistakes that would otherwise show only when a player first sends the message.
---@param warnings string[]
function messages.warn(warnings)
  for _, name in ipairs(text.sorted_keys(mod.messages)) do
    local info = mod.messages[name]
    local what = ('%s: %s "%s"'):format(info.place, info.kind, name)
    if info.by and not handlers[info.id] then warnings[#warnings + 1] = what .. " has no mw.handle" end
    warnings[#warnings + 1] = info.by and guards.warning(info.by, what)
  end
end

-- The server

mod.server.deny = callback.deny

---@param name string
---@param verb string
---@param fields table?
---@param players table[]? nil for everyone
local function send(name, verb, fields, players)
  local info = messages.require_kind(name, verb, "event")
  rpc.send(info.id, fields, players)
  if not mod.traced then return end
  local detail = players and #players == 1 and " to " .. players[1].name
    or (" to %d players"):format(#(players or roster.players()))
  transaction.defer(function() trace.message("send", info, detail, fields) end)
end

function mod.server.broadcast(name, fields) send(name, "mw.broadcast", fields) end

function mod.server.send(to, name, fields)
  if plain.type(to) ~= "table" then mod.expect(to, "player", "mw.send's recipient") end
  send(name, "mw.send", fields, type(to) == "table" and arguments.check_list(to, "mw.send's recipients") or { to })
end

--- An empty text leaves the wording to the client.
---@param reason string
---@return string reason
---@return string text
function entries.refuse(reason) return reason, wording[reason] or "" end

--- For a request that has no handler.
function entries.unhandled() return entries.refuse "error" end

---@param denial mw.Denial
function entries.denied(_, denial) return denial.reason, denial.text or wording[denial.reason] or "" end

---@param id integer
---@param problem any
---@param code mw.ErrorCode
function entries.failed(id, problem, code)
  local handler = handlers[id]
  callback.report(handler.label, callback.blame(handler.label, handler.fn, problem, code))
  return entries.refuse "error"
end

-- The client

---@param info mw.MessageInfo
---@param fields table?
---@param down boolean?
---@return integer token
local function request(info, fields, down)
  last_token = last_token + 1
  local token = last_token
  rpc.request(info.id, fields, token, down)
  if mod.traced then
    transaction.defer(function()
      asked[token] = info.kind ~= "input" and info.subject and fields and fields[info.subject] or nil
      trace.message("send", info, down == nil and "" or down and " pressed" or " released", fields)
    end)
  end
  return token
end

function mod.client.post(name, fields) request(messages.require_kind(name, "mw.post", "request", "input"), fields) end

function mod.client.hold(name, fields, down)
  mod.expect(down, "boolean", "mw.hold's third argument")
  request(messages.require_kind(name, "mw.hold", "hold"), fields, down)
end

function mod.client.ask(name, fields)
  local task = tasks.current "mw.ask"
  waiting[request(messages.require_kind(name, "mw.ask", "request"), fields)] = task
  return coroutine.yield()
end

---@param token integer 0 if this generation did not ask
---@param name string "mod.message"
---@param reply any
---@param reason string?
---@param why string?
function entries.answer(token, name, reply, reason, why)
  local task, subject = waiting[token], asked[token]
  waiting[token], asked[token] = nil, nil
  if not reason then return task and tasks.resume(task, reply) end
  local owner, short = name:match "^(.*)%.(.*)$"
  if mod.traced then trace.line("drop", short .. ": " .. reason, nil, subject) end
  local denial = callback.as_denial { reason = reason, text = why ~= "" and why or nil }
  denial.text = messages.word(denial)
  if task then return tasks.resume(task, nil, denial) end
  events.fire("denied", owner == mod.name and short or name, denial)
end

---@param id integer
---@param fields table
function entries.message(id, fields)
  local handler = handlers[id]
  if not handler then
    trace.message("drop", messages.info(id), ": there is no handler", fields)
    return mod.node("unhandled", messages.info(id).name)
  end
  trace.message("effect", handler.info, "", fields)
  callback.run(handler.label, handler.fn, fields)
end

return messages
