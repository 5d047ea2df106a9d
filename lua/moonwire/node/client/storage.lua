--- `mw.store` on a client. Its database is opened only when a mod first uses it.
local budget = require "moonwire.sys.budget"
local db = require "moonwire.sys.db"

--- Each game has a quota, but a server can pass itself off as ever new games, so the file has a limit too.
local MAX_FILE_BYTES = 4 << 30

---@class mw.ClientStorage
---@field database mw.Database
---@field outbox mw.Outbox
---@field running mw.Running
---@field values mw.Values
---@field path string? without one, nothing outlives the node
---@field founder_key string? of the game's first host, from the welcome; see base/warrant_chain.lua
local ClientStorage = {}
ClientStorage.__index = ClientStorage

---@param client mw.Client
---@param path string?
---@return mw.ClientStorage
function ClientStorage.new(client, path)
  return setmetatable({
    database = client.database,
    outbox = client.outbox,
    running = client.running,
    values = client.values,
    path = path,
  }, ClientStorage)
end

--- Says whose stores the server's mods get. They keep those if the game moves to its standby.
---@param founder_key string
function ClientStorage:choose_game(founder_key)
  self.founder_key = founder_key
  self.values.rows:load(founder_key)
end

--- Whether the server's mods must wait to start, as they do in a browser.
---@return boolean
function ClientStorage:is_loading() return self.values.rows.is_loading == true end

---@param self mw.ClientStorage
local function open(self)
  self.database:open(self.path, false)
  self.database:limit_size(MAX_FILE_BYTES)
end

--- Runs a store operation for a mod. A client-only mod has one store wherever the player goes. A server's mod has one
--- for each game, so that no server can read what another has kept by giving a mod the same name.
---@param mod string
---@param verb string a method of mw.Values
---@param ... any
---@return any ...
function ClientStorage:call(mod, verb, ...)
  if not self.database.path then budget.uncharged(open, self) end
  local own = self.running:newest(mod)
  local suffix = own.ids and "@" .. self.founder_key or ""
  for _, was in ipairs(own.snapshot.manifest.was) do
    if self.values:has_any(was .. suffix) and not self.values:has_any(mod .. suffix) then
      budget.uncharged(self.values.rename, self.values, was .. suffix, mod .. suffix)
    end
  end
  return self.values[verb](self.values, mod .. suffix, ...)
end

--- Commits the changes. A failure is not worth ending the player's game for, so the changes are dropped with a message,
--- and the database is opened afresh when it is next needed.
function ClientStorage:commit()
  local ok, problem = pcall(db.commit)
  if ok then return end
  local message = "cannot write to %s: %s. The last changes to mw.store are lost"
  self.outbox:log("error", nil, message:format(self.database.path, problem))
  self.database:close()
  self.values:forget_sizes()
end

return ClientStorage
