--- Where the player is typing, and what they have half typed in each field.
local Editor = require "editor"

local typing = {
  --- The field that has the keyboard, or CHAT. A field keeps it even while it is off the screen, because the rest of
  --- the text would otherwise reach the mods as keys.
  target = nil, ---@type {id: string, label: string, value: string, max_bytes: integer}?
  drafts = {}, ---@type table<string, Editor> by id
  CHAT = { id = "chat", label = "", value = "", max_bytes = 1000 },
}

--- Every mod can see the keys that are down, so they are released before any typing.
---@param client Client
---@param target table
function typing.start(client, target)
  typing.stop()
  client:key(nil)
  typing.target, typing.drafts[target.id] = target, typing.drafts[target.id] or Editor.new(target.value)
end

--- A field keeps its text if that was changed.
function typing.stop()
  local target = typing.target
  if target and (target == typing.CHAT or typing.drafts[target.id]:text() == target.value) then
    typing.drafts[target.id] = nil
  end
  typing.target = nil
end

--- Lists the fields of a screen, each with its panel's `slot`.
---@param screen table
---@return table[] fields
---@return integer? place that of the one being typed in
function typing.fields(screen)
  local fields, place = {}, nil
  for _, panel in ipairs(screen.panels) do
    for _, widget in ipairs(panel.widgets) do
      if widget.kind == "input" then
        fields[#fields + 1], widget.slot = widget, panel.slot
        if typing.target and typing.target.id == widget.id then place = #fields end
      end
    end
  end
  return fields, place
end

--- Submits the field. If it has gone, its text is kept for its return.
---@param client Client
---@param screen table
function typing.submit(client, screen)
  local fields, place = typing.fields(screen)
  local field = fields[place]
  typing.stop()
  if not field then return end
  local fitted = Editor.new "" -- the field's limit may have shrunk meanwhile
  fitted:insert(typing.drafts[field.id] and typing.drafts[field.id]:text() or field.value, field.max_bytes)
  client:submit(field.slot, field.on_submit, fitted:text())
  typing.drafts[field.id] = nil
end

return typing
