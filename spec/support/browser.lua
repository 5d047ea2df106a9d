--- Headless Chromium, driven through chromedriver.
local inline = require "spec.support.inline"
local json = require "dkjson"
local process = require "spec.support.process"

local ARGUMENTS = [[--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking
  --disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1200,860]]

local Browser = {}
Browser.__index = Browser

function Browser:command(method, path, body)
  local args =
    { "-sS", "--noproxy", "*", "-X", method, self.url .. path, body and "--json", body and json.encode(body) }
  local child = self.scene:spawn("curl", args)
  assert(child:wait() == 0, child.err)
  local value = json.decode(child.out).value
  assert(type(value) ~= "table" or not value.error, child.out)
  return value
end

--- The further arguments are Chromium's.
function Browser.open(scene, ...)
  local self = setmetatable({ scene = scene }, Browser)
  local args = { "--user-data-dir=" .. scene.folder .. "/chromium", ... }
  self.url = "http://127.0.0.1:" .. scene:spawn("chromedriver", { "--port=0" }):expect "successfully on port (%d+)"
  for argument in ARGUMENTS:gmatch "%S+" do
    args[#args + 1] = argument
  end
  local wanted = { ["goog:chromeOptions"] = { args = args }, ["goog:loggingPrefs"] = { browser = "SEVERE" } }
  local session = self:command("POST", "/session", { capabilities = { alwaysMatch = wanted } })
  self.url = self.url .. "/session/" .. session.sessionId
  return self
end

function Browser:visit(url) self:command("POST", "/url", { url = url }) end

function Browser:evaluate(expression)
  return self:command("POST", "/execute/sync", { script = "return " .. expression, args = {} })
end

--- Sends a command of the DevTools protocol.
function Browser:devtools(name, params)
  params = setmetatable(params or {}, { __jsontype = "object" })
  return self:command("POST", "/goog/cdp/execute", { cmd = name, params = params })
end

--- Waits until an expression is true, and returns its value.
function Browser:await(expression)
  return process.wait_for(
    function() return ("%s in:\n%s"):format(expression, self:evaluate "document.body.innerText") end,
    function() return self:evaluate(expression) end
  )
end

function Browser:expect(pattern)
  return process.wait_for(
    function() return ("%q in:\n%s"):format(pattern, self:evaluate "document.body.innerText") end,
    function() return self:evaluate("document.body.innerText"):match(pattern) end
  )
end

function Browser:act(xpath, verb, body)
  local _, element = next(self:command("POST", "/element", { using = "xpath", value = xpath }))
  self:command("POST", ("/element/%s/%s"):format(element, verb), setmetatable(body or {}, { __jsontype = "object" }))
end

--- The errors on its console since the last call.
function Browser:errors() return self:command("POST", "/se/log", { type = "browser" }) end

function Browser:screenshot(path)
  inline.write(self.scene.folder, { ["shot.base64"] = self:command("GET", "/screenshot") })
  assert(self.scene:spawn("sh", { "-c", 'base64 -d shot.base64 > "$0"', path }):wait() == 0)
end

function Browser:close() self:command("DELETE", "") end

return Browser
