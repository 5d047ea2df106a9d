--- Validates what a client's hello says about one mod. A malformed report closes the connection.
local control = require "moonwire.node.base.control"
local errors = require "moonwire.node.base.errors"
local plain = require "moonwire.sys.plain"

local MAX_PROBES = 64

---@class mw.Report what a hello says of one mod
---@field serial integer
---@field build string? the hash of the client half that it runs
---@field status "ready"|"stale"|"broken"
---@field why string?
---@field data string? from mw.hello, encoded
---@field probes table<string, true|string>

---@param report any
---@return mw.Report
return function(report)
  control.require(type(report) == "table" and type(report.probes) == "table", "a malformed hello")
  local known = report.status == "ready" or report.status == "stale" or report.status == "broken"
  control.require(
    known and control.is_text(report.build or "", 64) and control.is_text(report.why or "", 400),
    "a malformed hello"
  )
  control.require(
    control.is_text(report.data or "", 4096) and errors.catch(plain.decode, report.data or ""),
    "a malformed hello"
  )
  local probes, count = {}, 0
  for name, result in pairs(report.probes) do
    count = count + 1
    control.require(
      control.is_text(name, 200) and (result == true or control.is_text(result, 200)),
      "a malformed probe"
    )
    if count <= MAX_PROBES then probes[name] = result end
  end
  return {
    serial = report.serial,
    build = report.build,
    status = report.status,
    why = report.why,
    probes = probes,
    data = report.data,
  }
end
