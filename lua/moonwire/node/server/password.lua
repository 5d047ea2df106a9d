--- The server's password, and the checking of guesses at it. base/scram.lua describes the scheme.
--- A new password is hashed on a thread. Players who join meanwhile wait for it, but the tick does not.
local network = require "moonwire.sys.network"
local phrase = require "moonwire.shared.phrase"
local plain = require "moonwire.sys.plain"
local scram = require "moonwire.node.base.scram"
local sql = require "moonwire.node.store.sql"
local text = require "moonwire.text"
local token_bucket = require "moonwire.node.base.token_bucket"

local GUESSES_PER_S, GUESS_BURST, MAX_GUESSERS = 0.1, 10, 10000

--- The verifier while a new password is being hashed, so that if the hashing fails, nobody gets in.
local UNGUESSABLE = ("0"):rep(64)

---@class mw.Password
---@field passes mw.Passes
---@field server_key string the public one
---@field is_blocking boolean waits for each hash, as a node on a virtual clock must
---@field verifier string empty while no password is needed
---@field digest string? the fast hash that `verifier` was derived from, if this process derived it
---@field pending {job: mw.Stretching, digest: string, is_saved: boolean}? the hashing that is under way
---@field guessers table<string, fun(amount: number?): boolean> a token bucket for each address
---@field guesser_count integer
local Password = {}
Password.__index = Password

---@param server mw.Server
---@param server_key string
---@param is_blocking boolean
---@return mw.Password
function Password.new(server, server_key, is_blocking)
  return setmetatable({
    passes = server.passes,
    server_key = server_key,
    is_blocking = is_blocking,
    verifier = "",
    guessers = {},
    guesser_count = 0,
  }, Password)
end

---@return string
local function salt()
  if not sql.fact "password_salt" then sql.set_fact("password_salt", scram.new_salt()) end
  return sql.fact "password_salt"
end

---@return boolean
function Password:is_needed() return self.verifier ~= "" end

--- Tells the handshake whether to ask for a password, and with which salt.
---@param self mw.Password
local function announce(self)
  local challenge = self:is_needed() and plain.encode("challenge", { salt = salt() })
  network.set_challenge(challenge or "")
end

--- Puts a verifier into force. If the password differs from the last one, even across a restart, all passes are
--- revoked.
---@param self mw.Password
---@param new string
---@param new_digest string?
---@param is_saved boolean an operator's command set it, so it is written to the database
local function adopt(self, new, new_digest, is_saved)
  local before = sql.fact "password_of_invites"
  -- A configured password replaces a saved one, or the saved one would come back when the option is removed.
  local replaces_saved = new ~= "" and (sql.fact "password" or "") ~= ""
  if is_saved or replaces_saved then sql.set_fact("password", new) end
  if is_saved or (before and before ~= new) then self.passes:revoke_all() end
  if before ~= new then sql.set_fact("password_of_invites", new) end
  self.verifier, self.digest = new, new_digest
  announce(self)
end

--- Puts a new password into force once its hash is ready.
---@param wait boolean? blocks until it is
---@return boolean in_force no hashing is under way any more
function Password:poll(wait)
  local current = self.pending
  if not current then return true end
  self.pending = nil -- if `result` raises, the hashing is not tried again
  local key = current.job:result(wait)
  if key then
    adopt(self, scram.verifier(key), current.digest, current.is_saved)
  else
    self.pending = current
  end
  return key ~= nil
end

--- Changes the password. Giving the one that is in force again costs no hashing, and so holds up no player.
---@param word string? empty for none; nil for the one that an operator saved
---@param is_saved boolean
function Password:set(word, is_saved)
  self:poll(true)
  if not word or word == "" then return adopt(self, word or sql.fact "password" or "", nil, is_saved) end
  local new_digest = scram.digest(salt(), word)
  if new_digest == self.digest then return adopt(self, self.verifier, self.digest, is_saved) end
  self.verifier, self.digest = UNGUESSABLE, nil
  self.pending = { job = scram.stretch_later(salt(), new_digest), digest = new_digest, is_saved = is_saved }
  announce(self)
  self:poll(self.is_blocking)
end

--- Checks a joining player's proof. Once an address has used up its guesses, even the right password is refused from
--- it; otherwise the limit would not slow a guesser down.
---@param account string
---@param host string
---@param proof any
---@return mw.Text? problem
function Password:check(account, host, proof)
  if self.verifier == "" then return nil end
  if type(proof) ~= "string" then return phrase.built_in "join_password_needed" end
  if not self.guessers[host] then
    if self.guesser_count == MAX_GUESSERS then
      self.guessers, self.guesser_count = {}, 0
    end
    self.guessers[host], self.guesser_count = token_bucket(GUESSES_PER_S, GUESS_BURST), self.guesser_count + 1
  end
  if not self.guessers[host]() then return phrase.built_in "join_password_guessed" end
  if not scram.check(proof, self.verifier, self.server_key, text.unhex(account)) then
    return phrase.built_in "join_password_wrong"
  end
  self.guessers[host](-1) -- a right guess is not counted
end

return Password
