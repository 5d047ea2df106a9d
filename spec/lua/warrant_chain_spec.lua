--- A client's `mw.store` stays with a game from host to host, and no other server can claim it.
require "moonwire.core" -- which brings moonwire.crypto
local crypto = require "moonwire.crypto"
local inline = require "spec.support.inline"
local text = require "moonwire.text"
local warrant = require "moonwire.node.base.warrant"
local warrant_chain = require "moonwire.node.base.warrant_chain"

local MOD = {
  server = "",
  client = [[mw.command("/count", {}, function()
    mw.store.set("count", (mw.store.get "count" or 0) + 1)
    print(">", mw.store.get "count")
  end)]],
}

local function count(player)
  player:say "/count"
  local said = inline.said(player)
  return tonumber(said[#said])
end

for _, move in ipairs { "handover", "crash" } do
  describe("after a " .. move .. ", a client's store is whole", function()
    it("for a player who follows the game", function()
      local server = inline.serve(MOD)
      local ada = server:join "Ada"
      assert.equal(1, count(ada))
      server[move](server)
      assert.equal(2, count(ada))
    end)

    it("for one who was away for two moves and a restart", function()
      local server, store = inline.serve(MOD), inline.folder(finally) .. "/store.db"
      local ada = server:join("Ada", { store = store })
      assert.equal(1, count(ada))
      ada:leave()
      server[move](server)
      server[move](server)
      server:restart()
      ada = server:join("Ada", { store = store })
      assert.equal(2, count(ada))
      ada:leave()
    end)
  end)
end

it("a server that has a copy of a game's data, and another key, gets stores of its own", function()
  local server, store = inline.serve(MOD), inline.folder(finally) .. "/store.db"
  server:handover()
  local ada = server:join("Ada", { store = store })
  assert.equal(1, count(ada))
  ada:leave()
  server.secret = ("x"):rep(32)
  server:restart()
  ada = server:join("Ada", { store = store })
  assert.equal(1, count(ada))
  ada:leave()
end)

describe("a chain", function()
  local secrets, keys = {}, {}
  for _, name in ipairs { "a", "b", "c", "m" } do
    secrets[name] = name:rep(32)
    keys[name] = text.hex(crypto.agree(secrets[name]))
  end

  local function through(hosts)
    local links = {}
    for index = 2, #hosts do
      local from, to = hosts:sub(index - 1, index - 1), hosts:sub(index, index)
      links = warrant_chain.extend(links, keys[from], warrant.issue(secrets[from], ("0"):rep(64), index, keys[to]))
    end
    return links
  end

  it("leads from the founder to the present host, and to nobody else", function()
    assert.equal(keys.a, warrant_chain.founder(through "abc", keys.c))
    assert.is_nil(warrant_chain.founder(through "abc", keys.b))
    assert.is_nil(warrant_chain.founder(through "abc", keys.m))
  end)

  it("does not grow when the game returns to an earlier host", function()
    assert.same({ 0, 1 }, { #through "abca", #through "abcbcb" })
    assert.equal(keys.a, warrant_chain.founder(through "abcbcb", keys.b))
  end)

  it("cannot be forged, spliced or malformed", function()
    local forged = through "bm"
    forged[1].host = keys.a
    assert.is_nil(warrant_chain.founder(forged, keys.m))
    assert.is_nil(warrant_chain.founder({ through("ab")[1], through("cm")[1] }, keys.m))
    for _, junk in ipairs { 1, { 1 }, { {} }, { { host = keys.a, warrant = {} } } } do
      assert.is_nil(warrant_chain.founder(junk, keys.m))
    end
  end)
end)
