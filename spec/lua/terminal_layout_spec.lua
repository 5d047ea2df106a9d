local layout = require "moonwire.program.terminal.layout"

describe("the terminal's layout", function()
  it("keeps any number of boxes apart and on the screen, with the focused one open", function()
    for case = 1, 400 do
      local width, height = layout.MIN_WIDTH + case * 7 % 120, layout.MIN_HEIGHT + case * 11 % 37
      local boxes, count = {}, 2 + case % 23
      local focused = 1 + case * 5 % count
      for index = 1, count do
        boxes[index] = {
          lines_at = function() return (index * case) % 31 end,
          has_map = (index + case) % 9 == 0 or nil,
          focus_order = index == focused and 2 or index % 4 == 0 and 1 or nil,
          is_enlarged = index == focused and case % 2 == 0,
        }
      end
      local rects, chat = layout.arrange(width, height, boxes)
      assert.is_true(rects[focused].height >= 3, case)
      assert.is_true(chat.height >= 5 and chat.y + chat.height == height - 1, case)
      local next_y = {}
      for _, rect in ipairs(rects) do
        if rect then
          assert.equal(next_y[rect.x] or 1, rect.y, case)
          next_y[rect.x] = rect.y + rect.height
          assert.is_true(rect.height ~= 2 and next_y[rect.x] <= chat.y and rect.x + rect.width <= width, case)
        end
      end
    end
  end)
end)
