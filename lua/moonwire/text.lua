--- Small helpers for text and tables, shared by every VM.
local text = {}

--- Control characters, and the Unicode ones that break lines or reorder what follows them.
---@param point integer
---@return boolean
local function is_control(point)
  return point < 0x20
    or (point >= 0x7F and point <= 0x9F)
    or (point >= 0x2028 and point <= 0x202E)
    or (point >= 0x2066 and point <= 0x2069)
end

--- Makes anything safe to show on one line of a terminal or log: control characters and bytes that are
--- not UTF-8 become escapes.
---@param value string
---@return string
function text.clean(value)
  if not value:find "[^ -~]" then return value end
  local parts, at = {}, 1
  while at <= #value do
    local valid = utf8.len(value, at, at) ~= nil
    local point = valid and utf8.codepoint(value, at) or value:byte(at)
    local char = valid and utf8.char(point) or value:sub(at, at)
    if valid and not is_control(point) then
      parts[#parts + 1] = char
    else
      parts[#parts + 1] = point == 9 and " " or (point < 0x100 and "\\x%02X" or "\\u{%X}"):format(point)
    end
    at = at + #char
  end
  return table.concat(parts)
end

--- Like `clean`, for several lines. Later lines are indented, so that none can pass for a new entry of the log.
---@param value string
---@return string
function text.clean_lines(value) return (value:gsub("\r\n", "\n"):gsub("[^\n]+", text.clean):gsub("\n", "\n  ")) end

--- Shortens a text to at most `size` bytes, between characters, and ends it with "…" if it was cut.
---@param value string
---@param size integer
---@return string
function text.cut(value, size)
  if #value <= size then return value end
  local last = size - 3
  while last > 0 and value:byte(last + 1) & 0xC0 == 0x80 do
    last = last - 1
  end
  return value:sub(1, last) .. "…"
end

--- Raises if a file is UTF-16, as some Windows editors save it. Such a file starts with a byte order mark, or else has
--- a zero in its first character.
---@param path string
---@param contents string
function text.refuse_utf16(path, contents)
  if not (contents:find "^\xFF\xFE" or contents:find "^\xFE\xFF" or contents:find "^.?\0") then return end
  text.fail("%s:1: this file is saved as UTF-16; save it as UTF-8", path)
end

---@param source string
---@return string
function text.without_bom(source) return (source:gsub("^\xEF\xBB\xBF", "")) end

---@param bytes string
---@return string
function text.hex(bytes)
  return (bytes:gsub(".", function(char) return ("%02x"):format(char:byte()) end))
end

---@param hex string
---@return string
function text.unhex(hex)
  return (hex:gsub("%x%x", function(pair) return string.char(tonumber(pair, 16)) end))
end

---@generic K
---@param map table<K, any>
---@return K[]
function text.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

--- Turns words that are separated by spaces into a set.
---@param words string
---@return table<string, true>
function text.word_set(words)
  local set = {}
  for word in words:gmatch "%S+" do
    set[word] = true
  end
  return set
end

--- "a, b, c" or "none", for a message that lists what there is.
---@param map table<string, any>
---@return string
function text.choices(map) return next(map) and table.concat(text.sorted_keys(map), ", ") or "none" end

--- The edit distance between the rest of one word and the rest of another, or `most` if it is larger. An edit adds,
--- drops or changes a letter, or swaps two.
---@param a string
---@param b string
---@param i integer where the rest of `a` starts
---@param j integer and that of `b`
---@param most integer
---@return integer
local function distance(a, b, i, j, most)
  while i <= #a and a:byte(i) == b:byte(j) do
    i, j = i + 1, j + 1
  end
  if i > #a or j > #b or most <= 1 then return math.min(most, #a + 1 - i + #b + 1 - j) end
  local rest = distance(a, b, i + 1, j + 1, most - 1)
  rest = distance(a, b, i, j + 1, distance(a, b, i + 1, j, rest))
  if a:byte(i) == b:byte(j + 1) and a:byte(i + 1) == b:byte(j) then rest = distance(a, b, i + 2, j + 2, rest) end
  return rest + 1
end

--- The key that is nearest to a misspelt name, if any is near.
---@param name any
---@param known table<string, any>
---@return string?
function text.nearest(name, known)
  if type(name) ~= "string" or #name > 64 then return nil end
  local nearest, least = nil, math.min(2, #name // 3) + 1
  for _, key in ipairs(text.sorted_keys(known)) do
    local edits = known[key] and math.abs(#key - #name) < least and distance(name:lower(), key:lower(), 1, 1, least)
      or least
    if edits < least then
      nearest, least = key, edits
    end
  end
  return nearest
end

--- Returns `; did you mean "x"?` with the nearest key, or "" if none is near.
---@param name any
---@param known table<string, any>
---@return string
function text.hint(name, known)
  local nearest = text.nearest(name, known)
  return nearest and ('; did you mean "%s"?'):format(nearest) or ""
end

--- Ends a message about an unknown name: with the nearest key if one is near, and otherwise with a list of all.
---@param name any
---@param known table<string, any>
---@return string
function text.instead(name, known)
  local hint = text.hint(name, known)
  return hint ~= "" and hint or "; it has: " .. text.choices(known)
end

--- Raises a formatted message without a position.
---@param format string
---@param ... any
---@return any never so that it can follow `or`
function text.fail(format, ...) error(format:format(...), 0) end

--- Splits off the first word. Double quotes hold a word with spaces together.
---@param line string
---@return string? word
---@return string rest
function text.first_word(line)
  local word, rest = line:match '^%s*"([^"]*)"(.*)'
  if not word then
    word, rest = line:match "^%s*(%S+)(.*)"
  end
  return word, rest or ""
end

---@param value string
---@return string
function text.trim(value) return value:match("^.*%S", value:find "%S" or #value + 1) or "" end

---@param line string
---@return string[]
function text.words(line)
  local words = {}
  local word, rest = text.first_word(line)
  while word do
    words[#words + 1] = word
    word, rest = text.first_word(rest)
  end
  return words
end

---@type table<string, boolean>
text.booleans = { ["true"] = true, on = true, yes = true, ["false"] = false, off = false, no = false }

--- Whether a value is a hash, a salt or a public key: 64 hex digits.
---@param value any
---@return boolean
function text.is_hash(value) return type(value) == "string" and #value == 64 and value:find "^%x+$" ~= nil end

--- Returns "line:column" for a byte offset. A column counts characters.
---@param source string
---@param at integer
---@return string
function text.place(source, at)
  local before = source:sub(1, at - 1)
  local line = before:match "^.*\n(.*)" or before
  return ("%d:%d"):format(select(2, before:gsub("\n", "")) + 1, (utf8.len(line) or #line) + 1)
end

return text
