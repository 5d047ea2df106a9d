--- Requests and events, on both sides.
local callback = require "moonwire.api.callback"
local defaults = require "moonwire.wording"
local events = require "moonwire.api.events"
local guards = require "moonwire.api.guards"
local mod = require "moonwire.api.mod"
local sys = require "moonwire.sys"
local tasks = require "moonwire.api.tasks"
local text = require "moonwire.text"

local mw, entries = mod.mw, mod.entries
local messages = {}

local handlers = {} ---@type table<integer, {info: mw.MessageInfo, fn: function, label: string}>
local wording = {} ---@type table<string, string>
local waiting, last_token = {}, 0 ---@type table<integer, mw.Task>, integer

---@param name string
---@param kind string
---@param verb string
---@return integer id
local function id_of(name, kind, verb)
  local info = mod.declared("messages", name)
  if info.kind ~= kind then text.fail('%s is for %ss, and "%s" is declared as %s', verb, kind, name, info.kind) end
  return info.id
end

function mw.wording(texts)
  mod.expect(texts, "table", "mw.wording's argument")
  for reason, words in pairs(texts) do
    wording[reason] = callback.deny(reason, words).text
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

function mw.handle(name, fn)
  mod.expect(fn, "function", "the handler")
  local info = mod.declared("messages", name)
  if not mod.messages[name] then text.fail('only the mod that declares "%s" can handle it', name) end
  if (info.kind == "event") ~= (mod.side == "client") then
    text.fail('"%s" is declared as %s, so it is not handled on the %s', name, info.kind, mod.side)
  end
  if handlers[info.id] then text.fail('"%s" already has a handler', name) end
  handlers[info.id] = { info = info, fn = fn, label = ('the handler of "%s"'):format(name) }
end

--- Mistakes that would otherwise show only when a player first sends the message.
function messages.warn()
  for _, name in ipairs(text.sorted_keys(mod.messages)) do
    local info = mod.messages[name]
    if info.by and not handlers[info.id] then
      mod.node("log", "warn", ('%s "%s" has no mw.handle'):format(info.kind, name))
    end
    if info.by and not guards.exists(info.by) then
      mod.node(
        "log",
        "warn",
        ('%s "%s" is by "%s", but there is no such mw.guard'):format(info.kind, name, info.by.name)
      )
    end
  end
end

-- The server

mod.server.deny = callback.deny

function mod.server.broadcast(name, fields) sys.send(id_of(name, "event", "mw.broadcast"), fields) end

function mod.server.send(to, name, fields)
  if sys.type(to) ~= "table" then mod.expect(to, "player", "mw.send's recipient") end
  sys.send(id_of(name, "event", "mw.send"), fields, type(to) == "table" and sys.thaw(to) or { to })
end

local function serve(handler, player, fields)
  local result = guards.check(handler.info.by, player, fields) or handler.fn(player, fields)
  if callback.is_denial(result) then return result end
  local ok, problem = pcall(sys.reply, handler.info.id, result)
  if not ok then
    local defined = debug.getinfo(handler.fn, "S")
    text.fail("%s:%d: bad reply: %s", defined.source:sub(2), defined.linedefined, problem)
  end
end

--- An empty text leaves the wording to the client.
---@param reason string
---@return string reason
---@return string text
function entries.refuse(_, _, reason) return reason, wording[reason] or "" end

---@param id integer
---@param player table
---@param fields table
---@return string? reason
---@return string? text
function entries.request(id, player, fields)
  local handler = handlers[id]
  if not handler then return entries.refuse(id, player, "error") end
  local ok, result = callback.try(serve, handler, player, fields)
  if not ok then
    callback.report(handler.label, result)
    return entries.refuse(id, player, "error")
  end
  if result then return result.reason, result.text or wording[result.reason] or "" end
end

-- The client

function mod.client.post(name, fields) sys.request(id_of(name, "request", "mw.post"), fields, 0) end

function mod.client.ask(name, fields)
  local task = tasks.current "mw.ask"
  last_token = last_token + 1
  sys.request(id_of(name, "request", "mw.ask"), fields, last_token)
  waiting[last_token] = task
  return coroutine.yield()
end

---@param token integer 0 if no task waits
---@param name string "mod.message"
---@param reply any
---@param reason string?
---@param why string?
function entries.answer(token, name, reply, reason, why)
  local task = waiting[token]
  waiting[token] = nil
  if not reason then return task and tasks.resume(task, reply) end
  local denial = { reason = reason, text = why ~= "" and why or nil }
  denial.text = messages.word(denial)
  if task then return tasks.resume(task, nil, denial) end
  local owner, short = name:match "^(.*)%.(.*)$"
  events.fire("denied", owner == mod.name and short or name, denial)
end

---@param id integer
---@param fields table
function entries.message(id, fields)
  local handler = handlers[id]
  if handler then return callback.run(handler.label, handler.fn, fields) end
  for name, info in pairs(mod.messages) do
    if info.id == id then mod.node("unhandled", name) end
  end
end

return messages
