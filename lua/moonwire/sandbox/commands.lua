--- `/commands`: their usage lines, arguments and running.
local arguments = require "moonwire.sandbox.arguments"
local built_in_guards = require "moonwire.shared.built_in_guards"
local denials = require "moonwire.sandbox.denials"
local guards = require "moonwire.sandbox.guards"
local mod = require "moonwire.sandbox.mod"
local overruns = require "moonwire.sandbox.overruns"
local phrase = require "moonwire.shared.phrase"
local phrases = require "moonwire.sandbox.phrases"
local players = require "moonwire.sandbox.players"
local tasks = require "moonwire.sandbox.tasks"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

---@class mw.Parameter
---@field name string
---@field type string
---@field optional boolean

---@class mw.Command
---@field usage string
---@field help mw.Text?
---@field by mw.By
---@field parameters mw.Parameter[]
---@field fn function

local commands = {}
local by_name = {} ---@type table<string, mw.Command>

--- Finds a player, online or not. If several have had the name, it says which ids to choose from.
---@param word string
---@return table? player
---@return mw.Text? wanted
local function read_account(word)
  local player, namesakes = players.find(word)
  local ids = {}
  for index, namesake in ipairs(namesakes or {}) do
    ids[index] = "#" .. namesake.id
  end
  return player, ids[1] and phrase.built_in("wanted_namesake", { ids = table.concat(ids, ", ") })
end

---@param word string
local function finite(word)
  local number = tonumber(word)
  return number and math.abs(number) < math.huge and number or nil
end

---@type table<string, {read: (fun(word: string): any, mw.Text?), wanted: string}> `wanted` is the key of a message
local TYPES = {
  string = { read = tostring, wanted = "wanted_word" },
  text = { read = tostring, wanted = "wanted_text" },
  int = { read = function(word) return finite(word) and math.tointeger(finite(word)) end, wanted = "wanted_int" },
  float = { read = finite, wanted = "wanted_float" },
  bool = { read = function(word) return text.booleans[word:lower()] end, wanted = "wanted_bool" },
  player = { read = function(word) return players.find(word, true) end, wanted = "wanted_player" },
  account = { read = read_account, wanted = "wanted_account" },
}
TYPES.number = TYPES.float

---@param usage string
---@return string name
---@return mw.Parameter[]
local function parse_usage(usage)
  local name, rest = usage:match "^/([%w_%-]+)(.*)$"
  if not name then text.fail('write a command\'s usage as "/name <required:type> [optional:type]", not "%s"', usage) end
  local parameters = {}
  for word in rest:gmatch "%S+" do
    local inner = word:match "^<(.*)>$" or word:match "^%[(.*)%]$"
    local label, kind = (inner or ""):match "^([%a_][%w_]*):?(.*)$"
    if not label then text.fail('"%s" in "%s" must be <name:type> or [name:type]', word, usage) end
    kind = kind == "" and "string" or kind
    if not TYPES[kind] and not kind:find "|" then
      text.fail('unknown type "%s" in "%s"; use a|b or one of: %s', kind, usage, text.choices(TYPES))
    end
    local last = parameters[#parameters]
    if last and last.type == "text" then
      text.fail('a text argument takes the rest of the line, so it comes last in "%s"', usage)
    end
    parameters[#parameters + 1] = { name = label, type = kind, optional = word:find "^%[" ~= nil }
  end
  return name:lower(), parameters
end

---@param by string
---@param parameters mw.Parameter[]
---@return mw.By
local function parse_by(by, parameters)
  mod.expect(by, "string", "a command's by")
  local name, inner = by:match "^([%w_.]+)%((.*)%)$"
  local args = {}
  for word in (inner or ""):gmatch "[^%s,]+" do
    args[#args + 1] = word
  end
  name = name or by
  local wanted, known = built_in_guards[name] or #args, {}
  if #args ~= wanted then text.fail('"%s" takes %s', name, wanted == 1 and "one argument" or "no argument") end
  for _, parameter in ipairs(parameters) do
    known[parameter.name] = true
  end
  for _, word in ipairs(name == "role" and {} or args) do
    if not known[word] then
      text.fail('the command has no argument "%s" for its guard%s', word, text.instead(word, known))
    end
  end
  return { name = name, args = args }
end

function mod.mw.command(usage, options, fn)
  if fn == nil then
    options, fn = {}, options
  end
  mod.expect(usage, "string", "mw.command's usage")
  arguments.check_keys(options, "mw.command's table of options", { by = true, help = true })
  mod.expect(fn, "function", "mw.command's function")
  if options.help ~= nil then phrases.expect(options.help, "a command's help") end
  local name, parameters = parse_usage(usage)
  if by_name[name] then text.fail("/%s is already a command", name) end
  local by = parse_by(options.by == nil and "anyone" or options.by, parameters)
  if mod.side == "client" and by.name ~= "anyone" then
    text.fail('only the server can check "by"; define /%s there', name)
  end
  transaction.assign(by_name, name, { usage = usage, help = options.help, by = by, parameters = parameters, fn = fn })
end

---@param parameter mw.Parameter
---@param word string
---@return any value nil if it is not of the type
---@return mw.Text wanted
local function read_argument(parameter, word)
  local known = TYPES[parameter.type]
  if known then
    local value, wanted = known.read(word)
    return value, wanted or phrase.built_in(known.wanted)
  end
  for choice in parameter.type:gmatch "[^|]+" do
    if choice:lower() == word:lower() then return choice, "" end
  end
  return nil, phrase.built_in("wanted_choice", { choices = (parameter.type:gsub("|", ", ")) })
end

---@param command mw.Command
---@param line string what follows the command's name
---@return table? args
---@return mw.Text? problem
local function parse_arguments(command, line)
  local args = {}
  for _, parameter in ipairs(command.parameters) do
    local word, rest = text.first_word(line)
    if word and parameter.type == "text" then
      word, rest = text.trim(line), ""
    end
    if not word and not parameter.optional then
      return nil, phrase.built_in("usage_missing", { name = parameter.name })
    end
    if word then
      local value, wanted = read_argument(parameter, word)
      if value == nil then
        local key = rest:find "%S" and "usage_wrong_unquoted" or "usage_wrong"
        return nil, phrase.built_in(key, { name = parameter.name, wanted = wanted, word = word })
      end
      args[parameter.name] = value
    end
    line = rest
  end
  if line:find "%S" then return nil, phrase.built_in "usage_extra" end
  return args
end

--- Picks a command's answer. `return false` and `return nil, "why"` are meant as refusals but would commit, so they
--- raise.
---@param ... any a command's results
---@return any answer
local function answer_of(...)
  local first, second = ...
  local denial = denials.among(...)
  if not denial and (first == false or (first == nil and second)) then
    error("to refuse, return mw.deny(reason, text), and not false or a message", 0)
  end
  return denial or first
end

--- Checks the guard before the arguments where it can. A player who may not use a command is then told only that, and
--- cannot make it look anybody up.
local function perform(command, player, line)
  local needs_args = #command.by.args > 0 and command.by.name ~= "role"
  local denial = player and not needs_args and guards.check(command.by, player, {})
  if denial then return denial end
  local args, problem = parse_arguments(command, line)
  denial = player and needs_args and args and guards.check(command.by, player, args)
  if denial then return denial end
  if args then return answer_of(command.fn(player, args)) end
  return denials.new("usage", phrase.built_in("usage", { usage = command.usage, problem = assert(problem) }))
end

--- Runs a command as a task. What it returns, or why it was refused, goes to whoever typed it.
---@param name string
---@param player table? nil for the operator
---@param line string
function mod.entries.command(name, player, line)
  local function on_end(ok, result)
    if not ok then result = denials.new("error", mod.side == "client" and phrase.built_in "command_failed" or nil) end
    local denied = denials.among(result)
    local answer = denied and denials.word(result) or (type(result) == "string" or phrase.is(result)) and result
    local id = player and player.id
    mod.node("command_ended", id, name, denied and result.reason or false, answer and phrases.render(answer, id) or nil)
  end
  local command = by_name[name]
  if player and mod.side == "server" then transaction.act_for(player.id) end
  tasks.resume(tasks.create("/" .. name, command.fn, perform, on_end), command, player, line)
end

---@return table<string, {usage: string, help: mw.Text?, by: mw.By, parameters: mw.Parameter[]}>
function mod.entries.commands()
  local listed = {}
  for name, command in pairs(by_name) do
    listed[name] = { usage = command.usage, help = command.help, by = command.by, parameters = command.parameters }
  end
  return listed
end

---@param warnings string[]
function commands.warn(warnings)
  for _, name in ipairs(text.sorted_keys(by_name)) do
    warnings[#warnings + 1] = guards.warning(by_name[name].by, overruns.place_of(by_name[name].fn) .. ": /" .. name)
  end
end

return commands
