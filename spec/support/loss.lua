--- Proof that a spec about loss really ran with loss.
local assert = require "luassert"

local loss = {}

--- Returns nothing but zeros until some spec has turned the simulated network on.
local function counts()
  local simnet = debug.getregistry()["moonwire.simnet"]
    and assert(package.loadlib(package.searchpath("moonwire.core", package.cpath), "luaopen_moonwire_simnet"))()
  if not simnet then return 0, 0 end
  return simnet.counts()
end

--- For a `<close>` variable. When its scope ends, the simulated network must have lost at least half of this share of
--- the datagrams that were sent meanwhile.
function loss.expect(share)
  local sent_before, lost_before = counts()
  local function check(_, problem)
    if problem then return end
    local sent, lost = counts()
    sent, lost = sent - sent_before, lost - lost_before
    assert.is_true(lost > 0 and lost >= sent * share / 2, ("only %d of %d datagrams were lost"):format(lost, sent))
  end
  return setmetatable({}, { __close = check })
end

return loss
