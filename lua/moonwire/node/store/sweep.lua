--- Sets the pace of the sweep that saves stream fields (core/store/rows.h). They change all the time, so each tick
--- writes only its share of the rows.
local disk = require "moonwire.sys.disk"
local time = require "moonwire.sys.time"

--- A lap takes this long. With the second that its writes may wait for a commit, a crash loses up to five.
local LAP_S = 4

--- What a hurried lap visits and writes in one slice.
local HURRIED_ROWS, HURRIED_BYTES = 5000, 256 * 1024

---@class mw.Sweep
---@field laps integer
---@field size integer the most rows that there have been in this lap
---@field credit number the rows that are due
local Sweep = {}
Sweep.__index = Sweep

---@return mw.Sweep
function Sweep.new() return setmetatable({ laps = 0, size = 0, credit = 0 }, Sweep) end

---@param tick_hz integer
function Sweep:tick(tick_hz)
  self.size = math.max(self.size, (disk.sweep_facts()))
  if self.size > 0 then time.stay_awake() end
  self.credit = self.credit + self.size / (LAP_S * tick_hz)
  if self.credit < 1 then return end
  local laps = disk.sweep(math.floor(self.credit), math.maxinteger)
  self.credit, self.size, self.laps = self.credit % 1, laps == self.laps and self.size or 0, laps
end

--- Writes every row that is behind now, in small slices.
---@param between_steps fun()
function Sweep.hurry(between_steps)
  local _, laps, is_midway = disk.sweep_facts()
  local goal = laps + (is_midway and 2 or 1)
  while laps < goal do
    local before = select(2, disk.sweep_facts())
    laps = disk.sweep(HURRIED_ROWS, HURRIED_BYTES)
    if laps == before then between_steps() end
  end
end

--- Writes every row that is behind, at once.
function Sweep.write_all()
  Sweep.hurry(function() end)
end

return Sweep
