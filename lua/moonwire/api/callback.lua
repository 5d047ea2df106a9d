--- Runs a mod's code as a transaction, and reports what it raises.
local mod = require "moonwire.api.mod"
local sys = require "moonwire.sys"
local text = require "moonwire.text"

local MAX_FRAMES, MAX_LEVELS, MAX_REASON_BYTES, MAX_TEXT_BYTES = 12, 200, 32, 2000

local callback = {}

---@class mw.Denial
---@field reason string
---@field text string?

local Denial = { __name = "denial" }

---@param reason string
---@param why string?
---@return mw.Denial
function callback.deny(reason, why)
  mod.expect(reason, "string", "mw.deny's reason")
  if why ~= nil then mod.expect(why, "string", "mw.deny's text") end
  if #reason == 0 or #reason > MAX_REASON_BYTES then
    text.fail("a denial's reason is a word of 1 to %d bytes; put the sentence in its text", MAX_REASON_BYTES)
  end
  return setmetatable({ reason = reason, text = why and text.cut(why, MAX_TEXT_BYTES) }, Denial)
end

---@param value any
---@return boolean
function callback.is_denial(value) return getmetatable(value) == Denial end

--- An error's text, starting with the mod's own file and line, with a traceback through the mod's code.
---@param problem any
---@param thread thread? the task that died of it; otherwise this is called as a message handler
---@return string
function callback.explain(problem, thread)
  local frames, prefix = {}, "@" .. mod.name .. "/"
  for level = 0, MAX_LEVELS do
    local info = debug.getinfo(thread or coroutine.running(), level, "Sln")
    if not info or #frames == MAX_FRAMES then break end
    if info.source:sub(1, #prefix) == prefix then
      frames[#frames + 1] = { place = ("%s:%d"):format(info.source:sub(2), info.currentline), name = info.name }
    end
  end
  local printable, message = pcall(tostring, problem)
  if not printable then message = "an error that cannot be shown" end
  if callback.is_denial(problem) then message = "mw.deny's result must be returned, not raised" end
  if frames[1] and not message:find "^[^\n:]+:%d+:" then message = frames[1].place .. ": " .. message end
  for index, frame in ipairs(frames) do
    if index > 1 or message:sub(1, #frame.place) ~= frame.place then
      message = ("%s\nfrom %s%s"):format(message, frame.place, frame.name and " in " .. frame.name or "")
    end
  end
  return message
end

---@param label string which callback
---@param problem string
function callback.report(label, problem) mod.node("fault", label, problem) end

local function finish(ok, ...)
  sys.finish(ok and not callback.is_denial((...)))
  return ok, ...
end

--- Like pcall. What the function did is undone if it raises or returns a denial.
---@param fn function
---@param ... any
---@return boolean ok
---@return any ...
function callback.try(fn, ...)
  sys.begin()
  return finish(xpcall(fn, callback.explain, ...))
end

local function rethrow(ok, ...)
  if not ok then error((...), 0) end
  return ...
end

--- `try` for a caller who is to get the error.
---@param fn function
---@param ... any
---@return any ...
function callback.call(fn, ...) return rethrow(callback.try(fn, ...)) end

--- `try` for a callback that nobody waits for: an error is logged, and its effects are carried out.
---@param label string
---@param fn function
---@param ... any
function callback.run(label, fn, ...)
  local ok, problem = callback.try(fn, ...)
  if not ok then callback.report(label, problem) end
  sys.settle()
end

return callback
