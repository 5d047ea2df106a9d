--- Conditional writes to the fleet's store, against a stand-in for JetStream.
require "moonwire.core" -- which brings moonwire.crypto
local Buckets = require "moonwire.program.fleet.buckets"
local Store = require "spec.support.jetstream"
local crypto = require "moonwire.crypto"
local uv = require "luv"

--- Keys that all lie in one stream.
local KEYS, tried = {}, 0
while #KEYS < 40 do
  tried = tried + 1
  if crypto.mac(("\0"):rep(32), "k" .. tried):byte() % 8 == 0 then KEYS[#KEYS + 1] = "k" .. tried end
end

describe("the fleet's store", function()
  local now_ms, real_now

  before_each(function()
    now_ms, real_now = 0, uv.now
    uv.now = function() return now_ms end
    math.randomseed(1)
  end)

  after_each(function() uv.now = real_now end)

  local function run(store, on_step)
    for step = 1, 1000000 do
      now_ms = now_ms + 1
      if not store:step() then return end
      if on_step then on_step(step) end
    end
    error "the writes never end"
  end

  local function start(fn) coroutine.wrap(fn)() end

  local function read(store, key)
    local value
    start(function() value = select(2, Buckets.new(store:connect()):get("data", key)) end)
    run(store)
    return value
  end

  --- Appends a word to a key's value, as mw.fleet.update would.
  local function append(buckets, key, word)
    repeat
      local revision, old = buckets:get("data", key)
      local ok, problem = pcall(buckets.put, buckets, "data", key, (old or "") .. word .. " ", revision)
      assert(ok or problem.reason == "conflict", problem)
    until ok
  end

  for version, race_error in pairs {
    ["2.9"] = false,
    ["2.11"] = { code = 400, err_code = 10164, description = "wrong last sequence" },
  } do
    it("tells a changed key from another key's write, by the errors of NATS " .. version, function()
      local store, results = Store.new(0, race_error or nil), {}
      local ours, theirs = Buckets.new(store:connect()), Buckets.new(store:connect())
      start(function() ours:put("data", KEYS[1], "first") end)
      run(store)
      start(function() theirs:put("data", KEYS[2], "theirs") end)
      run(store)
      start(function()
        results[1] = ours:put("data", KEYS[3], "ours", 0)
        results[2] = select(2, pcall(ours.put, ours, "data", KEYS[2], "ours", 0)).reason
      end)
      run(store)
      assert.same({ 3, "conflict" }, results)
    end)
  end

  it("takes many of one server's writes in a round trip, and keeps the order of those to one key", function()
    local store = Store.new()
    local buckets = Buckets.new(store:connect())
    for _, value in ipairs { "old", "new" } do
      for _, key in ipairs(KEYS) do
        start(function() buckets:put("data", key, value) end)
      end
    end
    run(store)
    assert.is_true(store.most_in_log > 2)
    assert.same({ 2 * #KEYS, 0 }, { store.revision, store.fillers })
    for _, key in ipairs(KEYS) do
      assert.equal("new", read(store, key))
    end
  end)

  it("goes on after its last message has been deleted", function()
    local store = Store.new()
    start(function() Buckets.new(store:connect()):put("data", KEYS[1], "x") end)
    run(store)
    store.last, store.by_subject = nil, {}
    start(function() Buckets.new(store:connect()):put("data", KEYS[2], "y") end)
    run(store)
    assert.equal("y", read(store, KEYS[2]))
  end)

  it("applies each update once, among servers that race, lose messages and die in the middle of a run", function()
    local fillers = 0
    for seed = 1, 40 do
      math.randomseed(seed)
      local store, done, unfinished = Store.new(seed % 2 * 0.03), {}, 0
      for server = 1, 3 do
        local buckets = Buckets.new(store:connect())
        for number = 1, 20 do
          local key, word = KEYS[math.random(8)], server .. "." .. number
          unfinished = unfinished + (server > 1 and 1 or 0)
          start(function()
            append(buckets, key, word)
            done[word], unfinished = key, unfinished - (server > 1 and 1 or 0)
          end)
        end
      end
      local dies_at = math.random(1500)
      run(store, function(step) store.clients[1].is_dead = step >= dies_at end)
      assert.equal(0, unfinished)
      for word, key in pairs(done) do
        local _, count = (" " .. read(store, key)):gsub("%f[%d]" .. word:gsub("%.", "%%.") .. " ", "")
        assert.equal(1, count, ("seed %d: %s"):format(seed, word))
      end
      fillers = fillers + store.fillers
    end
    assert.is_true(fillers > 0)
  end)
end)
