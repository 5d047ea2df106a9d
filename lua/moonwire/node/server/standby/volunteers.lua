--- The servers that have offered to be this one's standby. None is sent anything until the operator accepts it.
local address = require "moonwire.shared.address"
local connection = require "moonwire.sys.connection"
local control = require "moonwire.node.base.control"
local crypto = require "moonwire.crypto"
local text = require "moonwire.text"
local token_bucket = require "moonwire.node.base.token_bucket"

--- Past this many offers, a new one takes the place of the oldest from the address that has the most.
local MAX_OFFERS = 8

--- A volunteer repeats its offer each second. Checking one takes a key agreement, so a stranger may not send many.
local OFFERS_PER_S, OFFER_BURST = 2, 30

---@class mw.Volunteer
---@field peer integer
---@field key string in hex
---@field address string
---@field account mw.Account? of the player who vouches for it
---@field has_offered boolean? its `offer` has been taken
---@field may_offer fun(): boolean the token bucket for those
---@field game any with `reign`: what it says of its own data
---@field reign any

---@class mw.Volunteers
---@field accounts mw.Accounts
---@field bans mw.Bans
---@field secret string this server's
---@field by_peer table<integer, mw.Volunteer>
local Volunteers = {}
Volunteers.__index = Volunteers

--- An operator names a volunteer that has no player by this much of its key, or more. It is too much to forge.
Volunteers.KEY_DIGITS = 16

---@param server mw.Server
---@param secret string
---@return mw.Volunteers
function Volunteers.new(server, secret)
  return setmetatable({ accounts = server.accounts, bans = server.bans, secret = secret, by_peer = {} }, Volunteers)
end

--- Returns the proof that a player offers the server with this key. Either the player or the host can work it out.
---@param secret string the player's key or the host's
---@param other string the public key of the other of the two, in hex
---@param standby_key string in hex
---@return string?
function Volunteers.vouch(secret, other, standby_key)
  local shared = crypto.agree(secret, text.unhex(other))
  return shared and crypto.mac(shared, "moonwire standby " .. standby_key)
end

---@param volunteer mw.Volunteer
---@return string what people call it
function Volunteers.name_of(volunteer)
  return volunteer.account and volunteer.account.name or volunteer.key:sub(1, Volunteers.KEY_DIGITS)
end

---@return mw.Volunteer[] list those that have made their offer, oldest first
function Volunteers:list()
  local list = {}
  for _, peer in ipairs(text.sorted_keys(self.by_peer)) do
    list[#list + 1] = self.by_peer[peer].has_offered and self.by_peer[peer] or nil
  end
  return list
end

---@param self mw.Volunteers
---@param spared integer? the peer of the standby
local function make_room(self, spared)
  local peers, counts, oldest, busiest = text.sorted_keys(self.by_peer), {}, {}, nil
  if #peers < MAX_OFFERS then return end
  for _, peer in ipairs(peers) do
    local from = address.subscriber(self.by_peer[peer].address) or ""
    if peer ~= spared then
      counts[from], oldest[from] = (counts[from] or 0) + 1, oldest[from] or peer
      if not busiest or counts[from] > counts[busiest] then busiest = from end
    end
  end
  self.by_peer[oldest[busiest]] = nil
  connection.close(oldest[busiest], "full", "")
end

--- Takes a peer whose greeting says that it has come to offer, and asks for the offer.
---@param peer integer
---@param spared integer? the peer of the standby
function Volunteers:add(peer, spared)
  local key, from = connection.facts(peer)
  make_room(self, spared)
  self.by_peer[peer] =
    { peer = peer, key = text.hex(key), address = from, may_offer = token_bucket(OFFERS_PER_S, OFFER_BURST) }
  control.send_now(peer, "invited")
end

--- Whether a ban covers a volunteer's address, its key or its player.
---@param volunteer mw.Volunteer
---@return boolean
function Volunteers:is_banned(volunteer)
  local account = volunteer.account
  return (
    self.bans:find(volunteer.key, volunteer.address) or account and self.bans:find(account.key, volunteer.address)
  ) ~= nil
end

--- Handles `offer`. An earlier offer with the same key is withdrawn.
---@param volunteer mw.Volunteer
---@param account any the key of a player
---@param vouch any
---@return boolean is_made if not, the player has not joined yet, and the volunteer offers again later
function Volunteers:take_offer(volunteer, account, vouch)
  if account ~= nil then
    control.require(text.is_hash(account) and type(vouch) == "string", "a malformed offer")
    local expected = Volunteers.vouch(self.secret, account, volunteer.key)
    control.require(expected and crypto.hash(expected) == crypto.hash(vouch), "an offer that its player did not make")
    volunteer.account = self.accounts:with_key(account)
    if not volunteer.account then return false end
  end
  for peer, other in pairs(self.by_peer) do
    if other ~= volunteer and other.key == volunteer.key then connection.close(peer, "replaced", "") end
  end
  volunteer.has_offered = true
  return true
end

--- Finds the volunteer that an operator names, or raises. A word that could be a key never names a player, or anybody
--- could take the name of a server whose offer is about to be accepted.
---@param word string a player, or the start of a key
---@return mw.Volunteer
function Volunteers:find(word)
  local list, is_hex = self:list(), word:find "^%x+$"
  local is_key = is_hex and #word >= Volunteers.KEY_DIGITS
  local has_account, account = pcall(self.accounts.find, self.accounts, word, true)
  has_account = has_account and (not is_key or account.key == word:lower())
  for index = #list, 1, -1 do
    local volunteer = list[index]
    if is_key and volunteer.key:sub(1, #word) == word:lower() then return volunteer end
    if has_account and volunteer.account == account then return volunteer end
  end
  if has_account then
    text.fail('%s has not offered to be the standby; they do that with "join --standby"', account.name)
  elseif is_hex then
    text.fail("no server has offered a key that starts with these %d digits or more: %s", Volunteers.KEY_DIGITS, word)
  end
  error(account, 0)
end

return Volunteers
