--- The player's page in Chromium. A spec file shares one Chromium: each server has a port of its own, so what the page
--- stores for one spec is not seen by the next.
local Browser = require "spec.support.browser"
local process = require "spec.support.process"

local Page = setmetatable({}, { __index = Browser })
Page.__index = Page

--- What makes Chromium take each route. The second is the policy of a network that lets no UDP out.
Page.ROUTES = {
  webrtc = "--allow-loopback-in-peer-connection",
  websocket = "--webrtc-ip-handling-policy=disable_non_proxied_udp",
}

Page.NO_MULTICAST = "--disable-features=WebRtcHideLocalIpsWithMdns"

--- The further arguments are Chromium's.
function Page.open(route, ...)
  local self = setmetatable(Browser.open(process.scene(), Page.ROUTES[route], Page.NO_MULTICAST, ...), Page)
  self.route = route
  return self
end

--- Starts a server in a scene, and returns it and its link.
function Page.serve(scene, ...)
  local server = scene:serve("--web", "127.0.0.1:0", ...)
  return server, server:expect "browser at (%S+)"
end

function Page:fill(xpath, text)
  self:act(xpath, "clear")
  self:act(xpath, "value", { text = text })
end

--- Opens a link and asks to play, whatever comes of that.
function Page:knock(link, name)
  self:visit "about:blank"
  self:visit(link)
  self:await "!document.getElementById('join').hidden"
  self:fill("//*[@id='name']", name .. "\u{E007}")
end

function Page:await_game()
  self:await "!document.getElementById('game').hidden"
  self:await(("document.getElementById('connection').dataset.route == '%s'"):format(self.route))
end

function Page:join(link, name)
  self:knock(link, name)
  self:await_game()
end

--- Clicks the visible button that has this text in it.
function Page:click(text)
  self:act(("//button[contains(., %q)][not(ancestor-or-self::*[@hidden])]"):format(text), "click")
end

function Page:say(line) self:fill("//*[@id='line']", line .. "\u{E007}") end

--- Takes WebDriver's actions for the keyboard, a mouse or a finger.
function Page:perform(device, ...)
  local source = { type = "key", id = device, actions = { ... } }
  if device ~= "key" then
    source.type, source.parameters = "pointer", { pointerType = device }
  end
  self:command("POST", "/actions", { actions = { source } })
end

function Page:key(key, is_down) self:perform("key", { type = is_down and "keyDown" or "keyUp", value = key }) end

function Page:press(...)
  for _, key in ipairs { ... } do
    self:perform("key", { type = "keyDown", value = key }, { type = "keyUp", value = key })
  end
end

--- The action that moves a pointer to a place in an element, given in shares of its width and height.
function Page:move_to(selector, across, down)
  local box = self:evaluate(("document.querySelector(%q).getBoundingClientRect()"):format(selector))
  return { type = "pointerMove", x = (box.x + box.width * across) // 1, y = (box.y + box.height * down) // 1 }
end

--- Runs a script before the page's own, until `leave`.
function Page:prepare(source)
  self.script = self:devtools("Page.addScriptToEvaluateOnNewDocument", { source = source }).identifier
end

--- Ends a spec's use of it, and returns the errors on its console.
function Page:leave()
  local errors = self:errors()
  if self.script then self:devtools("Page.removeScriptToEvaluateOnNewDocument", { identifier = self.script }) end
  self.script = nil
  self:visit "about:blank"
  return errors
end

function Page:close()
  Browser.close(self)
  self.scene:close()
end

return Page
