--- The operator's commands by name, and what their answers share.
local plain = require "moonwire.sys.plain"
local roster = require "moonwire.sys.roster"
local text = require "moonwire.shared.text"

local MAX_DURATION_S = 100 * 365 * 86400
local SECONDS = { s = 1, m = 60, min = 60, h = 3600, d = 86400, w = 7 * 86400 }

---@alias mw.Run fun(args: string[], who: string): string, table a text for people, and a table for `--json`

---@class mw.Verb
---@field usage string
---@field help string
---@field least integer arguments
---@field most number
---@field acts_from number with this many arguments it changes something, and is logged
---@field run mw.Run

local verbs = {
  all = {}, ---@type table<string, mw.Verb>
  dashboard = nil, ---@type string? its address, if the host serves one
}

---@param acts_from number
---@return fun(usage: string, help: string, run: mw.Run)
local function definer(acts_from)
  return function(usage, help, run)
    local _, least = usage:gsub("%b[]", ""):gsub(" %a", "")
    local _, most = usage:gsub(" ", "")
    verbs.all[usage:match "^%S+"] = {
      usage = usage,
      help = help,
      least = least,
      most = usage:find "%.%.%." and math.huge or most,
      acts_from = acts_from,
      run = run,
    }
  end
end

--- One that only looks; one that acts; and one that looks without arguments and acts with them.
verbs.query, verbs.act, verbs.option = definer(math.huge), definer(0), definer(1)

---@param word string
---@return boolean
function verbs.on_or_off(word)
  local on = text.booleans[word:lower()]
  if on == nil then text.fail('expected "on" or "off", not "%s"', word) end
  return on == true
end

---@param word string a duration from now
---@return integer? ends in seconds since 1970; nil for "forever"
function verbs.end_of(word)
  if word == "forever" then return nil end
  local count, unit = word:match "^(%d+)(%a+)$"
  local seconds = SECONDS[unit] and tonumber(count) * 1.0 * SECONDS[unit] or 0
  if seconds < 1 or seconds > MAX_DURATION_S then
    text.fail('"%s" is no duration of up to 100 years; write one such as 90s, 30m, 12h, 7d, 2w or forever', word)
  end
  return os.time() + math.floor(seconds)
end

---@param seconds integer since 1970
---@return string
function verbs.date(seconds) return tostring(os.date("!%Y-%m-%dT%H:%M:%SZ", seconds)) end

--- A value as the operator would type it.
---@param value any
---@return string
function verbs.show(value)
  if type(value) ~= "table" then
    return plain.type(value) == "player" and select(2, roster.facts(value)) or tostring(value)
  end
  local parts = {}
  for key, part in pairs(value) do
    parts[#parts + 1] = (type(key) == "string" and key .. " = " or "")
      .. (type(part) == "string" and "%q" or "%s"):format(verbs.show(part))
  end
  return "{ " .. table.concat(parts, ", ") .. " }"
end

return verbs
