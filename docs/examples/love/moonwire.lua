--- As much of moonwire.h as this client needs, through LuaJIT's FFI.
local ffi = require "ffi"

ffi.cdef [[
typedef struct mw_node mw_node;
typedef struct mw_value mw_value;
mw_value *mw_new_bool(int);
mw_value *mw_new_int(int64_t);
mw_value *mw_new_float(double);
mw_value *mw_new_bytes(const void *, size_t);
mw_value *mw_new_table(void);
mw_value *mw_new_secret(void);
mw_value *mw_put(mw_value *, const char *, mw_value *);
void mw_free(mw_value *);
int mw_type_of(const mw_value *);
int mw_to_bool(const mw_value *);
double mw_to_float(const mw_value *);
const char *mw_to_string(const mw_value *, size_t *);
size_t mw_count(const mw_value *);
const mw_value *mw_at(const mw_value *, size_t);
const mw_value *mw_key_at(const mw_value *, size_t);
const mw_value *mw_value_at(const mw_value *, size_t);
mw_node *mw_create(void);
void mw_destroy(mw_node *);
const char *mw_error(const mw_node *);
int mw_join(mw_node *, mw_value *, mw_value **);
uint64_t mw_update(mw_node *, uint64_t);
mw_value *mw_poll(mw_node *);
int mw_stop(mw_node *, const char *);
int mw_is_connected(const mw_node *);
int mw_say(mw_node *, const char *);
int mw_screen(mw_node *, mw_value **);
int mw_act(mw_node *, int64_t, int64_t, mw_value *, mw_value *);
int mw_submit(mw_node *, int64_t, int64_t, const char *);
int mw_key(mw_node *, const char *, int);
int mw_pointer(mw_node *, int64_t, const char *, double, double, int);
int mw_speak(mw_node *, const int16_t *, size_t, double);
int mw_stop_speaking(mw_node *);
int mw_hear(mw_node *, int16_t *, size_t);
]]

local C = ffi.load(os.getenv "MOONWIRE_LIBRARY" or ffi.os == "Windows" and "moonwire" or "libmoonwire.so.1")
local BOOL, INT, FLOAT, STRING, TABLE = 1, 2, 3, 4, 5
local size, out = ffi.new "size_t[1]", ffi.new "mw_value *[1]"

--- This client has no use for entities and players, so they read as nil.
---@param value ffi.cdata*
---@return any
local function to_lua(value)
  local kind = C.mw_type_of(value)
  if kind == BOOL then return C.mw_to_bool(value) ~= 0 end
  if kind == INT or kind == FLOAT then return C.mw_to_float(value) end
  if kind == STRING then return ffi.string(C.mw_to_string(value, size), size[0]) end
  if kind ~= TABLE then return nil end
  local result, index = {}, 0
  for place = 1, tonumber(C.mw_count(value)) do
    result[place] = to_lua(C.mw_at(value, place - 1))
  end
  while C.mw_key_at(value, index) ~= nil do
    local key = to_lua(C.mw_key_at(value, index))
    if key ~= nil then result[key] = to_lua(C.mw_value_at(value, index)) end
    index = index + 1
  end
  return result
end

---@param value ffi.cdata* which is freed
---@return any
local function take(value)
  local result = to_lua(value)
  C.mw_free(value)
  return result
end

--- LuaJIT has one kind of number, so a whole one becomes an integer.
---@param value any
---@return ffi.cdata*?
local function from_lua(value)
  if type(value) == "boolean" then return C.mw_new_bool(value) end
  if type(value) == "number" then return value % 1 == 0 and C.mw_new_int(value) or C.mw_new_float(value) end
  if type(value) == "string" then return C.mw_new_bytes(value, #value) end
  if value == nil then return nil end
  local result = C.mw_new_table()
  for key, part in pairs(value) do
    C.mw_put(result, key, from_lua(part))
  end
  return result
end

---@class Client
---@field node ffi.cdata*
local Client = {}
Client.__index = Client

---@param result integer
function Client:check(result)
  if result ~= 0 then error(ffi.string(C.mw_error(self.node)), 0) end
end

---@param seconds number from a monotonic clock
function Client:update(seconds) C.mw_update(self.node, seconds * 1e9) end

---@return table? event
function Client:poll() return take(C.mw_poll(self.node)) end

---@return table
function Client:screen()
  self:check(C.mw_screen(self.node, out))
  return take(out[0])
end

---@param slot integer
---@param action integer
---@param first number?
---@param second number?
function Client:act(slot, action, first, second)
  self:check(C.mw_act(self.node, slot, action, from_lua(first), from_lua(second)))
end

---@param slot integer
---@param action integer
---@param text string
function Client:submit(slot, action, text) self:check(C.mw_submit(self.node, slot, action, text)) end

---@param key string? nil releases all
---@param is_down boolean?
---@return boolean is_taken false if it is no key that mods know, or too many are down
function Client:key(key, is_down) return C.mw_key(self.node, key, is_down or false) == 0 end

---@param panel table? the one whose map the pointer is on
---@param x number?
---@param y number?
---@param is_pressed boolean?
function Client:pointer(panel, x, y, is_pressed)
  self:check(
    C.mw_pointer(self.node, panel and panel.slot or 0, panel and panel.title, x or 0, y or 0, is_pressed or false)
  )
end

---@param line string
function Client:say(line) self:check(C.mw_say(self.node, line)) end

---@param samples ffi.cdata*?
---@param count integer
function Client:speak(samples, count) self:check(C.mw_speak(self.node, samples, count, 0)) end

function Client:stop_speaking() self:check(C.mw_stop_speaking(self.node)) end

---@param samples ffi.cdata*? is filled
---@param count integer
function Client:hear(samples, count) self:check(C.mw_hear(self.node, samples, count)) end

function Client:stop() self:check(C.mw_stop(self.node, nil)) end

---@return boolean
function Client:is_connected() return C.mw_is_connected(self.node) ~= 0 end

local moonwire = { VOICE_RATE = 48000 }

---@return string
function moonwire.new_secret() return take(C.mw_new_secret()) end

--- Raises if it cannot start.
---@param options table
---@return Client
function moonwire.join(options)
  local client = setmetatable({ node = ffi.gc(C.mw_create(), C.mw_destroy) }, Client)
  client:check(C.mw_join(client.node, from_lua(options), nil))
  return client
end

return moonwire
