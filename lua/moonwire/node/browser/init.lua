--- What differs in a client that runs in a browser: it reaches servers through gateways, and has no database.
--- core/browser/exports.c calls these, as the functions of moonwire.h call those of game.lua.
local Cache = require "moonwire.node.client.cache"
local Rows = require "moonwire.node.browser.value_rows"
local dial = require "moonwire.node.base.dial"

--- The page holds the whole cache in memory.
local CACHE_BYTES = 256 * 1024 * 1024

---@type table<string, fun(game: mw.Game, ...: any): any>
local calls = {}

--- Comes before `mw_join`.
function calls.browser_start(game)
  dial.use_gateways()
  Cache.MAX_BYTES = CACHE_BYTES
  game.node.values.rows = Rows.new(game.outbox)
  game.node.database.path = "the browser's storage" -- so that none is opened
end

--- Answers the event `rows_needed`, and so lets the mods start.
---@param kept string[] the game's rows of `mw.store`; see value_rows.lua
function calls.browser_rows(game, kept)
  local client = game.node.role.parts --[[@as mw.Client]]
  local rows = client.values.rows --[[@as mw.BrowserRows]]
  rows:fill(kept)
  if client.uplink.phase ~= "closed" then client.mods:report_when_fetched() end
end

--- Returns the rows of `mw.store` that the page has yet to keep.
function calls.browser_changes(game)
  return (game.node.values.rows --[[@as mw.BrowserRows]]):take_changes()
end

--- The page could not join the server that a `move` named.
---@param why string
function calls.browser_stay(game, why) game.entries.stay(why) end

return calls
