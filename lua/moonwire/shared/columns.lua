--- Lays out a table for people. Its cells are cleaned, and aligned by how wide they are in a terminal.
local text = require "moonwire.text"
local unicode = require "moonwire.unicode"

---@param cell string UTF-8
---@return integer
local function width_of(cell)
  local width = 0
  for _, point in utf8.codes(cell) do
    width = width + unicode.width(point)
  end
  return width
end

---@param rows any[][]
---@return string
return function(rows)
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for index, cell in ipairs(row) do
      row[index] = text.clean(tostring(cell))
      widths[index] = math.max(widths[index] or 0, width_of(row[index]))
    end
  end
  for number, row in ipairs(rows) do
    for index = 1, #row - 1 do
      row[index] = row[index] .. (" "):rep(widths[index] - width_of(row[index]))
    end
    lines[number] = table.concat(row, "  ")
  end
  return table.concat(lines, "\n")
end
