--- Posts the town's news to a webhook in Discord's format, if the operator has set one.
local mw = require "moonwire"

--- Returns at once. A task starts only when its transaction commits, so nothing that is undone is ever announced.
---@param news Phrase
return function(news)
  if mw.settings.webhook == "" then return end
  mw.task(function()
    local response, denial = mw.fetch {
      url = mw.settings.webhook,
      headers = { ["content-type"] = "application/json" },
      -- The news has a player's name in it, and that could be "@everyone".
      body = mw.json.encode { content = mw.translate(news), allowed_mentions = { parse = {} } },
    }
    if denial then mw.log.warn("the webhook failed:", denial.text) end
    if response and response.status >= 300 then mw.log.warn("the webhook answered", response.status) end
  end)
end
