--- When a server hashes its password. These nodes are on the real clock, so that the hashing runs on its thread.
local core = require "moonwire.core"
local inline = require "spec.support.inline"

local function page_faults(whose)
  return tonumber(inline.read("/proc/" .. whose .. "/stat"):match ".*%)%s%S %S+ %S+ %S+ %S+ %S+ %S+ (%d+)")
end

--- A hash maps new memory on its thread, so this count shows that one was made, however soon it was finished.
local function page_faults_of_other_threads()
  while true do
    local own, all = page_faults "thread-self", page_faults "self"
    if own == page_faults "thread-self" then return all - own end
  end
end

describe("a password in the config file", function()
  local node

  local function is_settled() return not node:call("check_ticket", {}) end

  local function settle()
    local deadline = os.time() + 60
    repeat
      assert(os.time() < deadline, "the password was never hashed")
    until is_settled()
  end

  --- Returns whether the password was in force at once and without hashing, so that no joining player had to wait.
  local function reread(password)
    local faults = page_faults_of_other_threads()
    node:call("configure", { password = password })
    local at_once = is_settled()
    settle()
    return at_once and page_faults_of_other_threads() == faults
  end

  before_each(function()
    node = core.node()
    node:call("serve", { dir = "mods", empty = true, password = "sesame" })
  end)
  after_each(function() node:close() end)

  it("is hashed while the server goes on", function()
    local attempts = 0
    repeat -- a busy machine may let the thread finish before this one can look
      attempts = attempts + 1
      assert(attempts <= 50, "the server waited for every hash")
      node:call("configure", { password = "attempt " .. attempts })
    until not is_settled()
  end)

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
