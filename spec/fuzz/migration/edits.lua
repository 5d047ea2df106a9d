--- Edits a recorded feed. A feed is far longer than a fuzzer's input, and changing its bytes at random would seldom
--- leave it well formed. So it is decoded into a tree, and an input says which places of that to change.
---
--- An edit is a place in two bytes, an operation in one, and an operand after a byte of length.
local Parts = require "moonwire.node.server.standby.parts"
local plain = require "moonwire.sys.plain"

local edits = {}

local ODD_VALUES = table.pack(
  nil,
  false,
  true,
  0,
  -1,
  3,
  300,
  70000,
  math.maxinteger,
  0.5,
  0 / 0,
  math.huge,
  "",
  "../x",
  {},
  { 1 }
)

--- Marks a table that stands for a string: the encoding of its `value`.
local ENCODED = {}

local function encoded(bytes) return setmetatable({ value = plain.decode(bytes) }, ENCODED) end

--- The part `game` is sent whole, so that it can be decoded.
local function decode(feed)
  local messages, game = {}, nil
  for index, bytes in ipairs(feed) do
    messages[index] = { plain.decode(bytes) }
    local parts = messages[index][1] == "record" and messages[index][2].parts or {}
    game = parts.game and Parts.apply(parts.game, game, math.maxinteger) or game
    parts.game = parts.game and encoded(game)
  end
  return messages
end

--- Lists the places in a tree. One whose name, apart from its numbers, has been met twice is left out.
local function add_places(places, counts, tree, path)
  local keys = {}
  for key in pairs(tree) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b) return ("%20s"):format(a) > ("%20s"):format(b) end)
  for _, key in ipairs(keys) do
    local name = path .. "." .. (tree.name or "") .. tostring(key):gsub("^%d+$", path == "" and "" or "%0")
    counts[name] = (counts[name] or 0) + 1
    if counts[name] <= 2 then places[#places + 1] = { tree = tree, key = key, name = name } end
    if type(tree[key]) == "table" then add_places(places, counts, tree[key], name) end
  end
  return places
end

local function splice(old, operand, is_cut)
  local at = ((operand:byte(1) or 0) + 256 * (operand:byte(2) or 0)) % (#old + 1)
  return old:sub(1, at) .. operand:sub(3) .. (is_cut and "" or old:sub(at + #operand - 1))
end

local function apply(place, operation, operand)
  local tree, key = place.tree, place.key
  local old, odd = tree[key], ODD_VALUES[(operand:byte() or 0) % ODD_VALUES.n + 1]
  if operation == 1 and odd ~= nil and odd == odd then
    tree[key], tree[odd] = nil, old
  elseif operation == 2 then
    tree[key] = select(2, pcall(plain.decode, operand))
  elseif operation >= 3 and type(old) == "string" then
    tree[key] = splice(old, operand, operation == 4)
  else
    tree[key] = odd
  end
  if key == "data" and type(tree.data) == "string" and not tree.is_delta then tree.size = #tree.data end
end

local function encode(message)
  if type(message) ~= "table" then return plain.encode("message", message) end
  local parts = type(message[2]) == "table" and message[2].parts
  for name, part in pairs(type(parts) == "table" and parts or {}) do
    local bytes = getmetatable(part) == ENCODED and plain.encode("part", part.value)
    if bytes then parts[name] = { size = #bytes, data = bytes } end
  end
  return plain.encode("message", table.unpack(message, 1, 3))
end

--- Returns the names of the places, in the order of their numbers.
function edits.places(feed)
  local names = {}
  for index, place in ipairs(add_places({}, {}, decode(feed), "")) do
    names[index] = place.name
  end
  return names
end

--- Returns the edited messages.
function edits.apply(feed, input, drops_last)
  local messages, at = decode(feed), 1
  local places, edited = add_places({}, {}, messages, ""), {}
  messages[#feed][2].is_last = not drops_last
  while pcall(string.unpack, "<I2Bs1", input, at) do
    local place, operation, operand
    place, operation, operand, at = ("<I2Bs1"):unpack(input, at)
    apply(places[place % #places + 1], operation % 5, operand)
  end
  for index = 1, #feed do
    local ok, bytes = pcall(encode, messages[index])
    edited[#edited + 1] = ok and messages[index] ~= nil and bytes or nil
  end
  return edited
end

return edits
