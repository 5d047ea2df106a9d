--- Moonwire's own sentence for a denial. sandbox/denials.lua prefers the denial's text, and then the mod's
--- `mw.wording`. A client node uses this directly for a mod whose scripts it does not run.
local phrase = require "moonwire.shared.phrase"
local text = require "moonwire.text"

local REASONS = text.word_set "inactive stale rate invalid forbidden error absent disabled interrupted offline"

---@param reason string
---@return mw.Text sentence the reason itself, unless it is a built-in one
return function(reason) return REASONS[reason] and phrase.built_in("denied_" .. reason) or reason end
