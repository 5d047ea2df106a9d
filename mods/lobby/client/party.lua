--- The panel of the player's party, and of the invitations that they have.
local act = require "client.act"
local mw = require "moonwire"

local Invitation, Member, Party = mw.entity "Invitation", mw.entity "Member", mw.entity "Party"

local chosen ---@type Player? the member whom the leader has clicked

---@param name string
local function invite(name)
  local guest = mw.find_player(name)
  if not guest then return mw.ui.toast(mw.t("nobody_called", { name = name }), "red") end
  act("party", { action = "invite", who = guest })()
end

---@param text Phrase
---@param action string
---@param who Player
---@return table row
local function choice(text, action, who)
  return { text = "  " .. text, on_click = act("party", { action = action, who = who }) }
end

return function()
  local party, rows = Party:first(), {}
  local leads = not party or party.leader == mw.me
  for invitation in Invitation:each { is_declined = false } do
    rows[#rows + 1] = { text = mw.t("invites_you", { who = invitation.from }), style = "yellow" }
    rows[#rows + 1] = choice(mw.t "accept", "accept", invitation.from)
    rows[#rows + 1] = choice(mw.t "decline", "decline", invitation.from)
  end
  for member in Member:each() do
    local player = assert(member.owner)
    local can_choose = leads and player ~= mw.me
    rows[#rows + 1] = {
      text = player.name,
      note = party and party.leader == player and mw.t "leader_note" or not player.online and mw.t "away_note" or nil,
      style = player == mw.me and "cyan" or "normal",
      on_click = can_choose and function() chosen = chosen ~= player and player or nil end or nil,
    }
    if can_choose and player == chosen then
      rows[#rows + 1] = choice(mw.t "promote", "promote", player)
      rows[#rows + 1] = choice(mw.t "remove_member", "remove", player)
    end
  end
  local widgets = { mw.ui.list(rows) }
  if leads then table.insert(widgets, mw.ui.input { label = mw.t "invite", max_bytes = 96, on_submit = invite }) end
  if party then
    table.insert(widgets, mw.ui.button { text = mw.t "leave_party", on_click = act("party", { action = "leave" }) })
  end
  return widgets
end
