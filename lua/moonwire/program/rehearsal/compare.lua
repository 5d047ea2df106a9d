--- Compares a replay of the new code with replays of the old. Only what is the same in all of the latter counts.
local error_text = require "moonwire.node.base.error_text"

local compare = {}

---@class mw.ChangedAnswers the events of one kind whose answers changed in one way
---@field name string
---@field reason string? of the new denial
---@field was string? of the old one
---@field count integer
---@field of integer? how many events of that kind there were
---@field example {old: string, new: string}

---@param a {reason: string?, detail: string}
---@param b {reason: string?, detail: string}
---@return boolean
local function is_same(a, b) return a.reason == b.reason and a.detail == b.detail end

---@param run mw.ReplayResult
---@param event integer
---@return {reason: string?, detail: string}
local function answer_in(run, event) return run.answers[run.answer_of[event]] end

--- Finds the answers that changed.
---@param olds mw.ReplayResult[]
---@param new mw.ReplayResult
---@return table<string, mw.ChangedAnswers> changes by a text that tells them apart
---@return integer set_aside how many answers differ among the old runs
function compare.answers(olds, new)
  local changes, set_aside = {}, 0
  for event, kind in ipairs(new.kind_of) do
    local before, after, is_steady = answer_in(olds[1], event), answer_in(new, event), true
    for index = 2, #olds do
      is_steady = is_steady and is_same(before, answer_in(olds[index], event))
    end
    if not is_steady then
      set_aside = set_aside + 1
    elseif not is_same(before, after) then
      local name = new.kinds[kind].name
      local key = table.concat({ name, after.reason or "", before.reason or "" }, "\0")
      changes[key] = changes[key]
        or {
          name = name,
          reason = after.reason,
          was = before.reason,
          count = 0,
          example = { old = before.detail, new = after.detail },
        }
      changes[key].count = changes[key].count + 1
    end
  end
  return changes, set_aside
end

--- Whether two errors are one, though an edit may have moved its line.
---@param a mw.ReplayedError
---@param b mw.ReplayedError
---@return boolean
function compare.is_same_error(a, b)
  return a.parsed.file == b.parsed.file and a.label == b.label and error_text.is_same(a.shape, b.shape)
end

--- Whether the old code has this error too, and in every event in which the new code has it.
---@param found mw.ReplayedError
---@param olds mw.ReplayResult[]
---@return boolean
local function is_old(found, olds)
  local failed, listed_up_to = {}, 0
  for _, old in ipairs(olds) do
    for _, known in ipairs(old.errors) do
      for _, event in ipairs(compare.is_same_error(known, found) and known.events or {}) do
        failed[event] = true
        listed_up_to = known.count > #known.events and math.max(listed_up_to, event) or listed_up_to
      end
    end
  end
  for _, event in ipairs(found.events) do
    if not failed[event] and (listed_up_to == 0 or event <= listed_up_to) then return false end
  end
  return true
end

---@param olds mw.ReplayResult[]
---@param new mw.ReplayResult
---@return mw.ReplayedError[]
function compare.new_errors(olds, new)
  local list = {}
  for _, found in ipairs(new.errors) do
    list[#list + 1] = not is_old(found, olds) and found or nil
  end
  return list
end

return compare
