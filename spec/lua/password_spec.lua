--- When a server hashes its password. These nodes are on the real clock, so that the hashing runs on its thread.
local core = require "moonwire.core"

describe("a password in the config file", function()
  local node

  local function settle()
    local deadline = os.time() + 30
    repeat
      assert(os.time() < deadline, "the password was never hashed")
    until node:call "is_settled"
  end

  --- Returns whether the password was in force at once, so that no joining player had to wait.
  local function reread(password)
    node:call("configure", { password = password })
    local at_once = node:call "is_settled"
    settle()
    return at_once
  end

  before_each(function()
    node = core.node()
    node:call("serve", { dir = "mods", empty = true, password = "sesame" })
  end)
  after_each(function() node:close() end)

  it("is hashed again only if it has changed", function()
    assert.is_true(reread "sesame")
    assert.is_false(reread "other")
    assert.is_true(reread "other")
    assert.is_false(reread "sesame")
  end)

  it("is hashed again after the server has been without it", function()
    assert.is_true(reread "")
    assert.is_false(node:call("ctl", { "password" }).data.password)
    assert.is_false(reread "sesame")
    assert.is_true(node:call("ctl", { "password" }).data.password)
  end)

  it("is hashed again after an operator has set another", function()
    assert.is_true(node:call("ctl", { "password", "other" }).ok)
    settle()
    assert.is_false(reread "sesame")
  end)
end)
