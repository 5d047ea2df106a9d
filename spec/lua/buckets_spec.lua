--- Conditional writes to the fleet's store, against a stand-in for JetStream that answers as a given version does.
require "moonwire.core" -- which brings moonwire.crypto
local Buckets = require "moonwire.program.fleet.buckets"
local crypto = require "moonwire.crypto"

local RACE_ERRORS = {
  ["2.9"] = { code = 400, err_code = 10071, description = "wrong last sequence: 7" },
  ["2.11"] = { code = 400, err_code = 10164, description = "wrong last sequence" },
}

--- Runs a first write of a key. The store answers with this error, and then says that the key has this revision.
local function write(problem, revision_found)
  local answers = { { error = problem }, { seq = 8 } }
  local message = revision_found and { seq = revision_found, data = crypto.base64 "\nx" }
  local jetstream = {
    deadline = function() return math.huge end,
    request = function() return table.remove(answers, 1) end,
    retry = function() return { message = message } end,
    fail = function(_, reason) error(reason, 0) end,
    back_off = function() error("unavailable", 0) end,
  }
  return select(2, pcall(Buckets.put, Buckets.new(jetstream), "data", "key", "value", 0))
end

for version, problem in pairs(RACE_ERRORS) do
  describe("a write that NATS " .. version .. " refuses for its revision", function()
    it("is a conflict if the key has changed", function() assert.equal("conflict", write(problem, 7)) end)

    it("is tried again if another key has", function() assert.equal(8, write(problem, nil)) end)
  end)
end
