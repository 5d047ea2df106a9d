--- Fills teams exactly with whole parties. This is bin packing, so it searches, and remembers what has failed.

---@alias lobby.Pace fun(steps: integer) is told of work as it is done, and may wait for the next tick

--- Returns a function that is given how many parties there are of each size. That returns the sizes of the parties for
--- each team, or nil if the teams cannot all be filled. It prefers large parties, which are the harder to place.
---@param teams integer[] their sizes
---@param pace lobby.Pace
---@return fun(counts: integer[]): integer[][]?
return function(teams, pace)
  local failed = {} ---@type table<string, true>

  return function(counts)
    local chosen = {}
    local fill_from ---@type fun(team: integer): boolean

    --- Fills the rest of a team with parties that are no larger than `largest`, and then the later teams.
    local function fill(team, free, largest)
      if free == 0 then return fill_from(team + 1) end
      pace(2)
      for size = math.min(free, largest), 1, -1 do
        if counts[size] > 0 then
          counts[size] = counts[size] - 1
          table.insert(chosen[team], size)
          if fill(team, free - size, size) then return true end
          table.remove(chosen[team])
          counts[size] = counts[size] + 1
        end
      end
      return false
    end

    function fill_from(team)
      if not teams[team] then return true end
      pace(4)
      local state = team .. " " .. table.concat(counts, " ")
      chosen[team] = {}
      if not failed[state] and fill(team, teams[team], #counts) then return true end
      failed[state] = true
      return false
    end

    return fill_from(1) and chosen or nil
  end
end
