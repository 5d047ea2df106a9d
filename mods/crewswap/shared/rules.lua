--- Every rule of CrewSwap. Pure functions, used by the server and the client alike.
local rules = {}

---@class crewswap.Situation what the rules need to know about the player who asks
---@field player Player
---@field active boolean their copy of the mod is neither stale nor broken
---@field round boolean one is running
---@field placed boolean
---@field home crewswap.Character?
---@field current crewswap.Character?
---@field traitor boolean
---@field switched_at number?
---@field now number

---@alias crewswap.Wording {key: string, values: table?} a text of locale/en.lua, for `mw.t`

--- How each kind of row in the crew list is drawn.
rules.styles = { yours = "green", free = "normal", taken = "grey", barred = "dim" }

---@param reason string
---@param values table?
---@param key string? of its text, if that is not the reason
---@return string reason
---@return crewswap.Wording
local function deny(reason, values, key) return reason, { key = key or reason, values = values } end

--- How long a player must still wait. A refused attempt never extends the wait.
---@param last number? when they last succeeded
---@param now number
---@param period number
---@return integer seconds rounded up; 0 when they may act
function rules.wait(last, now, period) return last and math.max(0, math.ceil(last + period - now - 1e-9)) or 0 end

--- Whether `protect` and `pool` let this player have this character.
---@param character crewswap.Character
---@param player Player
---@param settings Settings
---@return boolean
function rules.allowed(character, player, settings)
  if character.home == player then return true end
  if settings.protect and character.home then return false end
  return settings.pool == "shared" or character.owner == player or rules.unclaimed(character)
end

---@param character crewswap.Character
---@return boolean
function rules.unclaimed(character) return not character.owner and not character.home end

--- Why this player cannot have this character, whatever their own situation.
---@param character crewswap.Character
---@param player Player
---@param settings Settings
---@return string|false reason
local function obstacle(character, player, settings)
  return not character.crew and "invalid"
    or character.controller and "taken"
    or character.health ~= "fit" and "unavailable"
    or not rules.allowed(character, player, settings) and "not-yours"
end

--- Returns the reason why this player cannot have this character, and its wording.
---@param character crewswap.Character?
---@param player Player
---@param settings Settings
---@return string? reason
---@return crewswap.Wording?
function rules.target_denial(character, player, settings)
  if not character then return deny "invalid" end
  local reason = obstacle(character, player, settings)
  if not reason then return nil end
  local key = reason == "unavailable" and "is_" .. character.health or nil
  return deny(reason, { name = character.name, who = character.controller }, key)
end

---@param character crewswap.Character
---@param player Player
---@param settings Settings
---@return boolean
function rules.is_free(character, player, settings)
  return settings.enabled and not obstacle(character, player, settings)
end

--- Checks the two rules that a client can also check by itself, before it asks the server.
---@param current crewswap.Character?
---@param switched_at number?
---@param now number
---@param settings Settings
---@return string? reason
---@return crewswap.Wording?
function rules.local_denial(current, switched_at, now, settings)
  if current and current.talking then return deny "dialogue" end
  local wait = rules.wait(switched_at, now, settings.cooldown)
  if wait > 0 then return deny("cooldown", { wait = wait }) end
end

--- Why a switch is refused; the first match wins.
---@param asker crewswap.Situation
---@param target crewswap.Character?
---@param settings Settings
---@return string? reason
---@return crewswap.Wording?
function rules.denial(asker, target, settings)
  if asker.active and not settings.enabled then return deny("inactive", nil, "disabled") end
  local reason = not asker.active and "inactive"
    or not asker.round and "round"
    or not asker.placed and "joining"
    or not asker.home and "nohome"
    or not asker.current and "spectating"
    or asker.traitor and "traitor"
  if reason then return deny(reason) end

  local own_reason, wording = rules.local_denial(asker.current, asker.switched_at, asker.now, settings)
  if own_reason then return own_reason, wording end
  return rules.target_denial(target, asker.player, settings)
end

--- Which kind of row a character is, in this player's crew list.
---@param character crewswap.Character
---@param player Player
---@param free boolean?
---@return "yours"|"taken"|"free"|"barred"
function rules.row_kind(character, player, free)
  if character.controller then return character.controller == player and "yours" or "taken" end
  return free and "free" or "barred"
end

return rules
