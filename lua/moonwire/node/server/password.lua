--- The password that is in force, and the checking of guesses at it. moonwire/password.lua has the scheme.
--- A new one is hashed on a thread; those who join meanwhile wait for it, and the tick does not.
local bucket = require "moonwire.node.bucket"
local database = require "moonwire.node.store.database"
local network = require "moonwire.sys.network"
local passes = require "moonwire.node.server.passes"
local scheme = require "moonwire.node.password"
local sys_plain = require "moonwire.sys.plain"
local text = require "moonwire.shared.text"

local GUESSES_PER_S, GUESS_BURST, MAX_GUESSERS = 0.1, 10, 10000

--- The verifier while a new password is being hashed. If that fails, nobody gets in.
local UNGUESSABLE = ("0"):rep(64)

local password = {
  server_key = "",
  waits = false, -- for each hash, as a node on a virtual clock must
}

local verifier = "" -- empty while no password is needed
local pending ---@type {job: mw.Stretching, is_saved: boolean}?
local guessers, guesser_count = {}, 0 ---@type table<string, fun(amount: number?): boolean>, integer

---@return string
local function salt()
  if not database.fact "password_salt" then database.set_fact("password_salt", scheme.new_salt()) end
  return database.fact "password_salt"
end

---@return boolean
function password.is_needed() return verifier ~= "" end

--- The handshake asks for a password, and gives its salt, only while one is needed.
local function announce()
  local challenge = password.is_needed() and sys_plain.encode("challenge", { salt = salt() })
  network.set_greeting(challenge or "")
end

--- Whatever changed the password, and even across a restart, the invites that got past the old one end with it.
---@param new string
---@param is_saved boolean an operator's command set it
local function adopt(new, is_saved)
  local before = database.fact "password_of_invites"
  local replaces_saved = new ~= "" and (database.fact "password" or "") ~= "" -- or else the old one could come back
  if is_saved or replaces_saved then database.set_fact("password", new) end
  if is_saved or (before and before ~= new) then passes.revoke_all() end
  if before ~= new then database.set_fact("password_of_invites", new) end
  verifier = new
  announce()
end

--- Due at each tick.
---@param wait boolean? for a hash that is under way
---@return boolean in_force the newest password is
function password.tend(wait)
  if not pending then return true end
  local current = pending
  pending = nil -- so that a hash which fails is given up
  local key = current.job:result(wait)
  if key then
    adopt(scheme.verifier(key), current.is_saved)
  else
    pending = current
  end
  return key ~= nil
end

---@param plain string? empty for none; nil for the one that an operator saved
---@param is_saved boolean
function password.set(plain, is_saved)
  password.tend(true)
  if not plain or plain == "" then return adopt(plain or database.fact "password" or "", is_saved) end
  verifier = UNGUESSABLE
  pending = { job = scheme.stretch_later(salt(), scheme.digest(salt(), plain)), is_saved = is_saved }
  announce()
  password.tend(password.waits)
end

--- Once an address has used up its guesses even the right one is refused, or the limit would slow nobody down.
---@param account string
---@param host string
---@param proof any
---@return string? problem
function password.problem(account, host, proof)
  if verifier == "" then return nil end
  if type(proof) ~= "string" then return "This server needs a password. Give it with --password." end
  if not guessers[host] then
    if guesser_count == MAX_GUESSERS then
      guessers, guesser_count = {}, 0
    end
    guessers[host], guesser_count = bucket(GUESSES_PER_S, GUESS_BURST), guesser_count + 1
  end
  if not guessers[host]() then return "Too many wrong passwords came from your address. Try again in a minute." end
  if not scheme.check(proof, verifier, password.server_key, text.unhex(account)) then
    return "The password is wrong."
  end
  guessers[host](-1)
end

return password
