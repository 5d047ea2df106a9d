--- `mw.store`: a mod's keys and values in the node's database.
local mod = require "moonwire.sandbox.mod"
local plain = require "moonwire.sys.plain"
local store_key = require "moonwire.sandbox.store_key"
local text = require "moonwire.text"
local transaction = require "moonwire.sys.transaction"

local MAX_KEY_BYTES, MAX_VALUE_BYTES = 256, 1024 * 1024

local store = {}
mod.mw.store = store

---@param key any
---@return string
local function encode_key(key)
  local checked = type(key) == "number" and math.tointeger(key)
    or type(key) == "string" and #key <= MAX_KEY_BYTES and key
  if not checked then text.fail("a store's key is an integer, or a string of at most %d bytes", MAX_KEY_BYTES) end
  return store_key.encode(checked)
end

--- A client's store is its own, so it cannot stand in for the server's.
local function refuse_prediction()
  if transaction.prediction() then error("it reads mw.store, and only the server has that store", 0) end
end

function store.get(key)
  refuse_prediction()
  local data = mod.node("store", "get", encode_key(key))
  if data then return (plain.decode(data)) end
  return nil
end

function store.set(key, value)
  if transaction.prediction() then return end
  local encoded_key = encode_key(key)
  local data = value ~= nil and plain.encode(tostring(key), value) or nil
  if data and #data > MAX_VALUE_BYTES then
    text.fail("%s: too large; a stored value has at most %d bytes", key, MAX_VALUE_BYTES)
  end
  mod.node("store", "set", encoded_key, data)
end

function store.delete(key) store.set(key, nil) end

--- The keys that start with a prefix, or with none all of them: the integers in order, and then the strings.
---@param prefix string?
---@return (string|integer)[]
local function list_keys(prefix)
  local integers, strings = {}, {}
  for _, encoded in ipairs(mod.node("store", "keys", prefix and store_key.encode(prefix) or "") or {}) do
    local key = store_key.decode(encoded)
    table.insert(type(key) == "string" and strings or integers, key)
  end
  table.sort(integers)
  return table.move(strings, 1, #strings, #integers + 1, integers)
end

function store.each(prefix)
  refuse_prediction()
  if prefix ~= nil then mod.expect(prefix, "string", "mw.store.each's prefix") end
  local keys, index = list_keys(prefix), 0
  return function()
    while index < #keys do
      index = index + 1
      local value = store.get(keys[index])
      if value ~= nil then return keys[index], value end
    end
  end
end
