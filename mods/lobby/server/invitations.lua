--- Invitations to a party. A declined one stays until it lapses, so that its sender cannot pester.
local mw = require "moonwire"
local parties = require "server.parties"
local refuse = require "server.refuse"

local Invitation = mw.entity "Invitation"

local MAX_SENT = 16

local invitations = {}

---@param player Player
---@param guest Player
---@return Denial?
function invitations.invite(player, guest)
  local party = parties.of(player)
  if not parties.leads(player) then return refuse "not_leader" end
  if not guest.online then return refuse("away", { who = guest }) end
  if guest == player or party and party == parties.of(guest) then return refuse("is_member", { who = guest }) end
  if #parties.with(player) == parties.MAX_MEMBERS then return refuse "party_full" end
  if Invitation:first { from = player, owner = guest } then return refuse("is_invited", { who = guest }) end
  if Invitation:count { from = player } == MAX_SENT then return refuse "many_invitations" end
  local invitation = Invitation:spawn { from = player, owner = guest }
  mw.show(invitation, { guest })
  mw.schedule("invitation lapses", invitation, mw.settings.invitation)
  guest:tell(mw.t("invited_by", { who = player }), "cyan")
  player:tell(mw.t("invited", { who = guest }), "cyan")
end

---@param player Player
---@param from Player? by default, whoever asked first
---@return lobby.Invitation?
local function find(player, from) return Invitation:first { owner = player, from = from, is_declined = false } end

--- An invitation holds only while its sender leads, since only a leader may let anybody in.
---@param player Player
---@param from Player?
---@return Denial?
function invitations.accept(player, from)
  local invitation = find(player, from)
  if not invitation then return refuse "no_invitation" end
  local leader = invitation.from
  invitation:despawn()
  if parties.of(player) and parties.of(player) == parties.of(leader) then return end
  if not parties.leads(leader) then return player:tell(mw.t("no_longer_leads", { who = leader }), "red") end
  return parties.join(leader, player)
end

---@param player Player
---@param from Player?
---@return Denial?
function invitations.decline(player, from)
  local invitation = find(player, from)
  if not invitation then return refuse "no_invitation" end
  invitation.is_declined = true
  invitation.from:tell(mw.t("declined", { who = player }), "cyan")
end

mw.on("invitation lapses", function(invitation)
  if invitation.exists then invitation:despawn() end
end)

mw.on("leave", function(player)
  for invitation in Invitation:each { from = player } do
    invitation:despawn()
  end
end)

return invitations
