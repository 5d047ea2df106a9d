--- Runs the `ctl` commands that come over HTTP, for whoever has the right to.
local State = require "moonwire.program.http.state"
local split_line = require "moonwire.shared.ctl_line"

---@class mw.CommandBody the JSON of a request
---@field args string[]? the words after the command
---@field line string? for the console: a whole command, as `ctl` reads it
---@field expect table<string, {running: string?, disk: string?}>? builds by mod
---@field before_ms number? by the server's clock

local commands = {}

---@param value any
---@param is_valid fun(key: any, item: any): boolean
---@return boolean
local function is_table_of(value, is_valid)
  for key, item in pairs(type(value) == "table" and value or {}) do
    if not is_valid(key, item) then return false end
  end
  return value == nil or type(value) == "table"
end

---@param body table
---@return boolean
local function is_well_formed(body)
  local function is_word(index, word)
    return math.type(index) == "integer" and index <= #body.args and type(word) == "string"
  end
  local function is_named_text(name, hash) return type(name) == "string" and type(hash) == "string" end
  local function is_builds(name, builds) return type(name) == "string" and is_table_of(builds, is_named_text) end
  return is_table_of(body.args, is_word)
    and is_table_of(body.expect, is_builds)
    and type(body.line or "") == "string"
    and type(body.before_ms or 0) == "number"
end

--- Reads a request's command, and checks that it may run.
---@param operator mw.Operator
---@param route string a command's name, or "console"
---@param name string? the query's parameter, which is a first argument
---@param body mw.CommandBody
---@param moderator string?
---@return string[]? words
---@return integer? status of a refusal
---@return string? problem
function commands.read(operator, route, name, body, moderator)
  if not is_well_formed(body) then
    return nil, 400, 'the body has "args", "line", "expect" or "before_ms" in a wrong form'
  end
  if name and name:find "^%-%-" then
    return nil, 400, '?name= is a mod or a player; flags go in the "args" of the body'
  end
  local words = { route, name }
  table.move(body.args or {}, 1, #(body.args or {}), #words + 1, words)
  if route == "console" then words = split_line(body.line or "", operator.declarations) end
  if not words[1] then return nil, 400, 'the console needs a "line"' end
  if route == "reload" and not words[2] and not body.args then
    return nil, 400, 'this needs ?name=, or "args" in the body'
  end
  local most = (operator.commands[words[1]] or {}).is_for_moderators
  if moderator and not (most == true or most and #words - 1 <= most) then
    return nil, 403, "a moderator's token does not allow that"
  end
  if words[1] == "backup" and words[2] then
    return nil, 403, 'only ctl on the server itself can name a file; use "backup" alone'
  end
  if body.before_ms and State.now_ms() > body.before_ms then
    return nil, 408, "the request reached the server too late, so it was not carried out"
  end
  return words
end

return commands
