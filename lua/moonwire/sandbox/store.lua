--- `mw.store`: a mod's keys and values in the node's database.
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local text = require "moonwire.text"

local MAX_KEY_BYTES, MAX_VALUE_BYTES = 256, 1024 * 1024

local store = {}
mod.mw.store = store

---@param key any
---@return string
local function encode_key(key)
  local checked = type(key) == "number" and math.tointeger(key)
    or type(key) == "string" and #key <= MAX_KEY_BYTES and key
  if not checked then text.fail("a store's key is an integer, or a string of at most %d bytes", MAX_KEY_BYTES) end
  return plain.encode("key", checked)
end

function store.get(key)
  local data = mod.node("store", "get", encode_key(key))
  if data then return (plain.decode(data)) end
  return nil
end

function store.set(key, value)
  local encoded_key = encode_key(key)
  local data = value ~= nil and plain.encode(tostring(key), value) or nil
  if data and #data > MAX_VALUE_BYTES then
    text.fail("%s: too large; a stored value has at most %d bytes", key, MAX_VALUE_BYTES)
  end
  mod.node("store", "set", encoded_key, data)
end

function store.delete(key) store.set(key, nil) end

--- Integers come before strings.
local function key_order(a, b)
  if type(a) ~= type(b) then return type(a) == "number" end
  return a < b
end

function store.each(prefix)
  if prefix ~= nil then mod.expect(prefix, "string", "mw.store.each's prefix") end
  local keys, index = {}, 0
  for _, columns in ipairs(mod.node("store", "keys") or {}) do
    local key = plain.decode(columns[1])
    if not prefix or (type(key) == "string" and key:sub(1, #prefix) == prefix) then keys[#keys + 1] = key end
  end
  table.sort(keys, key_order)
  return function()
    while index < #keys do
      index = index + 1
      local value = store.get(keys[index])
      if value ~= nil then return keys[index], value end
    end
  end
end
