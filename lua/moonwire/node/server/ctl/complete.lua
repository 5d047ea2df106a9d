--- What could come next in an operator's command, for the console and the shell.
local bans = require "moonwire.node.server.bans"
local commands = require "moonwire.node.commands"
local running = require "moonwire.node.mods.running"
local saves = require "moonwire.node.server.saves"
local sessions = require "moonwire.node.server.sessions"
local snapshot = require "moonwire.node.mods.snapshot"
local sources = require "moonwire.node.server.sources"
local text = require "moonwire.shared.text"
local verbs = require "moonwire.node.server.ctl.verbs"

---@alias mw.Offering fun(offer: fun(word: string), verb: string)

--- By the placeholder in a command's usage.
---@type table<string, mw.Offering>
local offerings = {}

function offerings.MOD(offer, verb)
  for _, name in ipairs(verb == "load" and snapshot.available(sources.dir) or text.sorted_keys(running.by_name)) do
    if verb ~= "load" or not running.by_name[name] then offer(name) end
  end
end

function offerings.PLAYER(offer, verb)
  for _, ban in ipairs(verb == "unban" and bans.list() or {}) do
    offer(ban.name)
  end
  for _, session in ipairs(verb ~= "unban" and sessions.all() or {}) do
    offer(session.account.name)
  end
end

function offerings.SAVE(offer)
  for _, save in ipairs(saves.list()) do
    offer(save.name)
  end
end

function offerings.ROLE(offer) offer "admin" end

function offerings.TYPE(offer)
  for _, mod in ipairs(running.list) do
    for name in pairs(mod.schema.entities) do
      offer(mod.name .. "." .. name)
    end
  end
end

offerings["MOD.NAME"] = function(offer)
  for _, mod in ipairs(running.list) do
    for _, field in ipairs(mod.schema.settings) do
      offer(mod.name .. "." .. field.name)
    end
  end
end

---@param verb mw.Verb
---@param words string[]
---@param offer fun(word: string)
local function offer_arguments(verb, words, offer)
  local places = {}
  for word in verb.usage:gmatch " %[?([^%s%]]+)" do
    if word:find "^%-" then
      offer(word)
    else
      places[#places + 1] = word
    end
  end
  local last = places[#places] or ""
  local place = places[#words - 1] or last:find "%.%.%.$" and last or ""
  for choice in place:gsub("%.%.%.$", ""):gmatch "[^|]+" do
    if offerings[choice] then offerings[choice](offer, words[1]) end
    if choice:find "^%l" then offer(choice) end
  end
end

verbs.query("complete WORD...", "what the last of these words could become", function(words)
  local found, start = {}, words[#words]
  local function offer(word)
    if word:sub(1, #start) == start and (start ~= "" or not word:find "^%-%-") then found[word] = true end
  end
  for _, names in ipairs(#words == 1 and { verbs.all, commands.collect(running.list) } or {}) do
    for name in pairs(names) do
      offer(name)
    end
  end
  if #words > 1 and verbs.all[words[1]] then offer_arguments(verbs.all[words[1]], words, offer) end
  local command = #words > 1 and not verbs.all[words[1]] and commands.collect(running.list)[words[1]]
  local kind = command and (text.words(command.usage)[#words] or ""):match ":(.*)[>%]]$" or ""
  if kind == "player" then offerings.PLAYER(offer, words[1]) end
  for choice in (kind == "bool" and "on|off" or kind:find "|" and kind or ""):gmatch "[^|]+" do
    offer(choice)
  end
  local list = text.sorted_keys(found)
  return table.concat(list, "\n"), { words = list }
end)
