--- Sends messages: events from the server, and requests, inputs and holds from a client, which also gets their answers
--- here. handlers.lua receives them.
local arguments = require "moonwire.sandbox.arguments"
local denials = require "moonwire.sandbox.denials"
local events = require "moonwire.sandbox.events"
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local roster = require "moonwire.sys.roster"
local rpc = require "moonwire.sys.rpc"
local tasks = require "moonwire.sandbox.tasks"
local text = require "moonwire.text"
local trace = require "moonwire.sandbox.trace"
local transaction = require "moonwire.sys.transaction"

local messages = {}

local last_token = 0
local waiting = {} ---@type table<integer, mw.Task> by token: the task that is in `mw.ask`
local asked = {} ---@type table<integer, table> by token, while tracing: the entity that the request is about

--- Looks up a message, and raises unless it is of a kind that the calling function takes.
---@param name string
---@param verb string the calling function, such as "mw.post"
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

--- Looks up a message by its id. One that was in flight during a reload may no longer be in the schema.
---@param id integer
---@return mw.MessageInfo
function messages.info(id)
  for _, info in pairs(mod.messages) do
    if info.id == id then return info end
  end
  return { id = id, name = "a message of another generation", kind = "", fields = {} }
end

-- The server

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

--- The server has answered a request. A task in `mw.ask` gets the result; any other denial fires `denied`.
---@param token integer 0 if this generation did not ask
---@param name string "mod.message"
---@param reply any
---@param reason string?
---@param why string?
function mod.entries.answer(token, name, reply, reason, why)
  local task, subject = waiting[token], asked[token]
  waiting[token], asked[token] = nil, nil
  if not reason then return task and tasks.resume(task, reply) end
  local owner, short = name:match "^(.*)%.(.*)$"
  if mod.traced then trace.line("drop", short .. ": " .. reason, nil, subject) end
  local denial = denials.received(reason, why ~= "" and why or nil)
  if task then return tasks.resume(task, nil, denial) end
  events.fire("denied", owner == mod.name and short or name, denial)
end

return messages
