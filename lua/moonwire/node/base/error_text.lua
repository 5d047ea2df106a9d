--- Reads the text of a script error: its place, its message and its traceback, and whether two are the same error.
local text = require "moonwire.text"

--- Only the start of a message is compared.
local COMPARED_BYTES = 200

local error_text = {}

---@class mw.ParsedError
---@field file string? starts with its mod's name
---@field line integer?
---@field message string
---@field traceback string[] the places that led to it, innermost first

--- Returns the mod whose file starts the text. An error in an export is raised in its caller, yet names its own file.
---@param problem string
---@return string?
function error_text.mod_of(problem) return problem:match "^([%w_%-]+)/[^\n:]+:" end

---@param problem string as in "seats/server.lua:7: no seat\nfrom seats/server.lua:20 in claim"
---@return mw.ParsedError
function error_text.parse(problem)
  local file, line, rest = problem:match "^([%w_%-]+/[^\n:]+):(%d%d?%d?%d?%d?%d?%d?%d?):(.*)"
  local lines, traceback = {}, {}
  for part in (rest and rest:gsub("^%d+:", "") or problem):gmatch "[^\n]+" do -- a schema's error also has a column
    local frame = lines[1] and part:match "^from ([^:]+:%d+.*)"
    table.insert(frame and traceback or lines, frame or part)
  end
  local message = text.trim(table.concat(lines, "\n"))
  return { file = file, line = line and tonumber(line), message = message, traceback = traceback }
end

--- Takes the values that can be recognised out of a message: quoted texts, and words that have a digit.
---@param message string
---@return string shape
function error_text.shape(message)
  local shape = message:sub(1, COMPARED_BYTES):gsub('%b""', "#"):gsub("%f[%w']%b''", "#")
  return (shape:gsub("%S+", function(word) return word:find "%d" and "#" end))
end

--- Lua's own messages quote their values, and differ from each other by as little as a word.
---@param shape string
---@return boolean
local function is_from_lua(shape) return (shape:find "^attempt to " or shape:find "^bad argument ") ~= nil end

--- Whether two errors from one line differ only in their values. A value may be a bare word, as in "Ada has no seat",
--- so they also count as the same if they differ in just one word, or have half of the shorter one's words in common.
---@param a string a shape
---@param b string another
---@return boolean
function error_text.is_same(a, b)
  if a == b or is_from_lua(a) or is_from_lua(b) then return a == b end
  local unmatched, a_words, b_words, shared = {}, 0, 0, 0
  for word in a:gmatch "%S+" do
    unmatched[word], a_words = (unmatched[word] or 0) + 1, a_words + 1
  end
  for word in b:gmatch "%S+" do
    b_words = b_words + 1
    if (unmatched[word] or 0) > 0 then
      unmatched[word], shared = unmatched[word] - 1, shared + 1
    end
  end
  return shared + 1 >= math.max(a_words, b_words) or shared * 2 >= math.min(a_words, b_words)
end

---@class mw.ErrorIdentity what tells one error from others
---@field file string?
---@field line integer?
---@field shape string
---@field mods string[] that it passed through

--- What is left of a message when a recording has scrambled the typed text that it quotes.
---@param shape string
---@return string
local function outline(shape) return (shape:gsub("[%a\x80-\xFF]", "a")) end

--- Whether an error's text, from a replay or a spec, is that error again.
---@param problem string
---@param identity mw.ErrorIdentity
---@return boolean
function error_text.is_repeat(problem, identity)
  local parsed = error_text.parse(problem)
  if parsed.file ~= identity.file or parsed.line ~= identity.line then return false end
  local shape = error_text.shape(parsed.message)
  if error_text.is_same(shape, identity.shape) then return true end
  return not is_from_lua(shape) and outline(shape) == outline(identity.shape)
end

return error_text
