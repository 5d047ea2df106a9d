--- Runs an operator's command, and logs who gave it. The modules beside this one define the commands.
local chat = require "moonwire.node.server.chat"
local columns = require "moonwire.shared.columns"
local commands = require "moonwire.node.commands"
local lobby = require "moonwire.node.server.lobby"
local outbox = require "moonwire.node.outbox"
local running = require "moonwire.node.mods.running"
local saving = require "moonwire.node.server.saving"
local text = require "moonwire.shared.text"
local transaction = require "moonwire.sys.transaction"
local verbs = require "moonwire.node.server.ctl.verbs"
require "moonwire.node.server.ctl.admin"
require "moonwire.node.server.ctl.complete"
require "moonwire.node.server.ctl.deploys"
require "moonwire.node.server.ctl.inspect"
require "moonwire.node.server.ctl.invite"
require "moonwire.node.server.ctl.saving"
require "moonwire.node.server.ctl.settings"
require "moonwire.node.server.ctl.status"

---@class mw.Answer
---@field ok boolean
---@field text string for people
---@field data table for `--json`

verbs.query("help", "this list", function()
  local rows = {}
  for index, name in ipairs(text.sorted_keys(verbs.all)) do
    rows[index] = { verbs.all[name].usage, verbs.all[name].help }
  end
  local lines = commands.help(function() return true end)
  local all = columns(rows) .. (lines[1] and "\n\nThe mods' commands:\n" .. table.concat(lines, "\n") or "")
  return all, { text = all }
end)

verbs.act("stop [REASON...]", "save, tell the players, and exit", function(args)
  outbox.push { type = "stop", text = text.cut(table.concat(args, " "), 500) }
  return "stopping", {}
end)

-- The program has the config file, and answers this itself.
verbs.act(
  "reread [--dry-run]",
  "read the config file again and reload all mods, as SIGHUP does",
  function() error("this server has no config file", 0) end
)

verbs.query("dashboard", "the dashboard's address, with its token", function()
  local url = verbs.dashboard
    or text.fail "there is no dashboard; the moonwire program serves one with --http HOST:PORT"
  return url, { url = url }
end)

---@param words string[]
---@return string
local function as_line(words)
  local quoted = {}
  for index, word in ipairs(words) do
    quoted[index] = (word == "" or word:find "%s") and '"' .. word .. '"' or word
  end
  return table.concat(quoted, " ")
end

---@param words string[]
---@param who string
---@param logged boolean?
---@return string text
---@return table data
local function run(words, who, logged)
  local name, args = words[1] or "help", { table.unpack(words, 2) }
  local verb = verbs.all[name]
  if verb and (#args < verb.least or #args > verb.most) then text.fail("usage: %s", verb.usage) end
  for _, word in ipairs(args) do
    local is_flag = word == "--dry-run" or word == "--test" or word == "--force"
    if is_flag and not (verb and verb.usage:find(word, 1, true)) then text.fail("%s does not take %s", name, word) end
  end
  local command, rest = commands.split(("/%s %s"):format(name:gsub("^/", ""), as_line(args)))
  if not verb and not commands.collect(running.list)[command] then
    text.fail('unknown command "%s"%s', name, (text.hint(name, verbs.all):gsub("^$", '; "help" lists them')))
  end
  if not logged and (not verb or #args >= verb.acts_from) then
    outbox.audit(who, name == "password" and args[1] ~= "off" and "password (hidden)" or as_line(words))
  end
  if verb then return verb.run(args, who) end
  local answer = chat.operate(command, rest)
  return answer, { text = answer }
end

---@param words string[]
---@param who string?
---@param logged boolean? the host has logged the act that this is a part of
---@return mw.Answer
return function(words, who, logged)
  local acts = outbox.acts
  local ok, message, data = pcall(run, words, who or "the operator", logged)
  transaction.settle() -- what the command left to do may write too
  if not saving.commit() then return { ok = false, text = saving.failure, data = { error = saving.failure } } end
  lobby.tend()
  if not ok and outbox.acts > acts then outbox.log("info", nil, "that was refused: " .. message:match "[^\n]*") end
  return { ok = ok, text = message, data = data or { error = message } }
end
