--- Denials: the value that a callback returns to refuse a player, and the sentence that the player then reads.
---
--- That sentence is the first there is of: the text given to `mw.deny`; the server's `mw.wording` for the reason; the
--- client's `mw.wording`; Moonwire's own message for the reason; and the reason itself.
local default_wording = require "moonwire.shared.denial_wording"
local mod = require "moonwire.sandbox.mod"
local phrases = require "moonwire.sandbox.phrases"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local MAX_REASON_BYTES = 32

local denials = {}

---@class mw.Denial
---@field reason string
---@field text mw.Text?

--- The core knows a denial by this metatable, and undoes the transaction of a callback that returns one.
local Denial = { __name = "denial" }
transaction.set_denial(Denial)

local wording = {} ---@type table<string, mw.Text> by reason, from `mw.wording`

---@param reason string
---@param why mw.Text?
---@return mw.Denial
function denials.new(reason, why)
  mod.expect(reason, "string", "mw.deny's reason")
  if why ~= nil then phrases.expect(why, "mw.deny's text") end
  if #reason == 0 or #reason > MAX_REASON_BYTES then
    text.fail("a denial's reason is a word of 1 to %d bytes; put the sentence in its text", MAX_REASON_BYTES)
  end
  if why and next(mod.secrets) then why = mod.node("redact", why, true) or why end
  return setmetatable({ reason = reason, text = why and phrases.cut(why) }, Denial)
end

mod.mw.deny = denials.new

--- Finds a denial anywhere among a callback's results, so that `return nil, mw.deny(...)` refuses too.
---@param ... any
---@return mw.Denial?
function denials.among(...) return (transaction.find_denial(...)) end

--- Turns a failure that came from outside this VM into a denial, so that a callback which returns it refuses.
---@param failure {reason: string, text: string?}
---@return mw.Denial
function denials.from(failure) return setmetatable(failure, Denial) end

function mod.mw.wording(texts)
  mod.expect(texts, "table", "mw.wording's argument")
  for reason, words in pairs(texts) do
    transaction.assign(wording, reason, denials.new(reason, words).text)
  end
end

--- Copies a denial for another mod, which does not have this one's `mw.wording`.
---@param denial mw.Denial
---@return mw.Denial
function denials.for_other_mod(denial)
  local reason = denial.reason
  return { reason = reason, text = denial.text or wording[reason] }
end

--- The sentence to show for a denial.
---@param denial mw.Denial
---@return mw.Text
function denials.word(denial)
  local reason = denial.reason
  return denial.text or wording[reason] or default_wording(reason)
end

---@param reason string
---@return mw.Text sentence
function mod.entries.word(reason) return denials.word { reason = reason } end

--- Makes the denial that a client's script is given.
---@param reason string
---@param why string? the server's text
---@return mw.Denial
function denials.received(reason, why)
  return denials.from { reason = reason, text = why or phrases.render(denials.word { reason = reason }) }
end

--- Renders a denial's text in the language of the player whose message is being handled.
---@param sentence mw.Text?
---@return string
local function for_sender(sentence) return sentence and phrases.render(sentence, transaction.actor()) or "" end

--- What a server sends when it refuses a request itself, as for its rate. An empty text lets the client word it.
---@param reason string
---@return string reason
---@return string text
function mod.entries.refuse(reason) return reason, for_sender(wording[reason]) end

--- What a server sends when a handler has returned a denial. An empty text lets the client word it.
---@param denial mw.Denial
---@return string reason
---@return string text
function mod.entries.denied(_, denial) return denial.reason, for_sender(denial.text or wording[denial.reason]) end

return denials
