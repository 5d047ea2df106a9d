--- The dashboard in Chromium, worked as an operator would: by what its rows and buttons say, with a real pointer.
local Browser = require "spec.support.browser"
local json = require "dkjson"

local Dashboard = setmetatable({}, { __index = Browser })
Dashboard.__index = Dashboard

function Dashboard.open(scene) return setmetatable(Browser.open(scene), Dashboard) end

--- JavaScript for the first enabled element that matches a selector and has this text, within any open dialog.
local function find(selector, label)
  return ([[[...(document.querySelector("dialog[open]") ?? document).querySelectorAll(%s)]
    .find((it) => !it.disabled && it.checkVisibility() && it.textContent.includes(%s))]]):format(
    json.encode(selector),
    json.encode(label)
  )
end

--- Waits for an element, and returns its middle.
function Dashboard:locate(selector, label)
  return self:await(([[(() => {
    const it = %s;
    it?.scrollIntoView({ block: "nearest", inline: "nearest" });
    const box = it?.getBoundingClientRect();
    return box && { x: box.x + box.width / 2, y: box.y + box.height / 2 };
  })()]]):format(find(selector, label)))
end

function Dashboard:point(at) self:devtools("Input.dispatchMouseEvent", { type = "mouseMoved", x = at.x, y = at.y }) end

--- `count` is 2 for the second click of a double click.
function Dashboard:click_at(at, count)
  self:point(at)
  for _, type in ipairs { "mousePressed", "mouseReleased" } do
    self:devtools(
      "Input.dispatchMouseEvent",
      { type = type, x = at.x, y = at.y, button = "left", clickCount = count or 1 }
    )
  end
end

--- Presses buttons or links, one after another.
function Dashboard:press(...)
  for _, label in ipairs { ... } do
    self:click_at(self:locate("button, a", label))
  end
end

function Dashboard:open_row(label)
  self:click_at(self:locate("tbody tr:not(.gone)", label))
  self:await 'Boolean(document.querySelector("dialog[open]"))'
end

--- Types into the field with this label, in place of its value, or chooses that value.
function Dashboard:fill(label, value)
  local by_name = ("document.querySelector(%s)"):format(
    json.encode(('[aria-label="%s"]:is(input, select)'):format(label))
  )
  self:await(([[(() => {
    const control = %s?.querySelector("input, select") ?? %s;
    if (!control) return false;
    control.focus();
    control[control.type === "checkbox" ? "checked" : "value"] = %s;
    for (const name of ["input", "change"]) control.dispatchEvent(new Event(name));
    return true;
  })()]]):format(find("label", label), by_name, json.encode(value)))
end

function Dashboard:dismiss()
  self:press "✕"
  self:await '!document.querySelector("dialog")'
end

--- Presses the button that confirms an act, waits for an answer that matches, and closes the dialog.
function Dashboard:confirm(label, answer)
  self:click_at(self:locate("form button", label))
  local found = self:expect(answer)
  self:dismiss()
  return found
end

function Dashboard:go(page) self:evaluate(("location.hash = %s"):format(json.encode(page))) end

function Dashboard:text() return self:evaluate "document.body.innerText" end

function Dashboard:resize(width, height)
  self:devtools(
    "Emulation.setDeviceMetricsOverride",
    { width = width, height = height, deviceScaleFactor = 1, mobile = width < 500 }
  )
end

--- Whether all of an element is in the window, and none of its text is cut off.
function Dashboard:shows_whole(selector, label)
  return self:evaluate(([[(() => {
    const it = %s, box = it.getBoundingClientRect();
    return box.left >= 0 && box.top >= 0 && box.right <= innerWidth && box.bottom <= innerHeight + 1
      && it.scrollWidth <= it.clientWidth && it.scrollHeight <= it.clientHeight;
  })()]]):format(find(selector, label)))
end

return Dashboard
