--- Carries out an operator's command, wherever it came from. The node does the command itself; this adds what takes
--- time, and so must not hold up the tick: running specs first, and waiting for the clients afterwards.
local loop = require "moonwire.program.base.loop"
local text = require "moonwire.shared.text"
local uv = require "luv"

local SWAP_WAIT_MS, SWAP_POLL_MS, SPECS_TIMEOUT_S, SPECS_NICENESS, MAX_OUTPUT_BYTES = 3000, 25, 600, 10, 16 * 1024

---@alias mw.Operate fun(words: string[], who: string, done: fun(answer: mw.Answer))

---@param problem string
---@return mw.Answer
local function refusal(problem) return { ok = false, text = problem, data = { error = problem } } end

local child ---@type table? the process that is running specs

---@param root string a mod's folder
---@param done fun(passed: boolean, output: string)
local function run_specs(root, done)
  local pipe, timer, output, ends = uv.pipe(), uv.new_timer(), "", 0
  local reader = uv.new_pipe()
  local passed = false
  local pid
  local function on_end()
    ends = ends + 1
    if ends == 2 then done(passed, output) end
  end
  child, pid = uv.spawn(
    "/proc/self/exe", -- even if an upgrade has replaced the file
    { args = { "test", root }, stdio = { nil, pipe.write, pipe.write } },
    loop.guard(function(code, signal)
      assert(child):close()
      timer:close()
      child, passed = nil, code == 0 and signal == 0
      on_end()
    end)
  )
  uv.fs_close(pipe.write)
  reader:open(pipe.read)
  if not child then
    reader:close()
    timer:close()
    return done(false, "cannot start them: " .. pid)
  end
  uv.os_setpriority(pid, SPECS_NICENESS)
  timer:start(SPECS_TIMEOUT_S * 1000, 0, function()
    output = ("%s\nthey took longer than %d s"):format(output, SPECS_TIMEOUT_S)
    child:kill "sigkill"
  end)
  reader:read_start(loop.guard(function(_, data)
    output = (output .. (data or "")):sub(-MAX_OUTPUT_BYTES)
    if data then return end
    reader:close()
    on_end()
  end))
end

loop.at_close(function()
  if child then child:kill "sigkill" end
end)

--- Passes only if the files are still those that were tested.
---@param node mw.CoreNode
---@param names string[]
---@param done fun(problem: string?, lines: string[]?)
local function test_mods(node, names, done)
  if child then return done "specs are running already, for another command" end
  local ok, mods = pcall(node.call, node, "candidates", names)
  if not ok then return done(mods) end
  local lines = {}
  local function test_next()
    local mod = mods[#lines + 1]
    if mod and not uv.fs_stat(mod.root .. "/spec") then
      lines[#lines + 1] = mod.name .. " has no specs"
      return test_next()
    elseif mod then
      return run_specs(mod.root, function(passed, output)
        if not passed then return done(("the specs of %s failed:\n%s"):format(mod.name, text.trim(output))) end
        lines[#lines + 1] = ("the specs of %s passed (%s)"):format(mod.name, output:match "(%d+) success" or "all")
        test_next()
      end)
    end
    local readable, now = pcall(node.call, node, "candidates", names)
    for index, tested in ipairs(mods) do
      if not readable or #now ~= #mods or now[index].hash ~= tested.hash then
        return done "the files changed while the specs ran; try again"
      end
    end
    done(nil, lines)
  end
  test_next()
end

--- The server itself never waits for a client, and this only for a moment.
---@param node mw.CoreNode
---@param answer mw.Answer
---@param done fun(answer: mw.Answer)
local function count_swaps(node, answer, done)
  local names = {}
  for _, mod in ipairs(answer.data.mods) do
    names[#names + 1] = mod.client_changed and mod.name or nil
  end
  local timer, give_up = uv.new_timer(), uv.now() + SWAP_WAIT_MS
  local function poll()
    local counts = node:call("swapped", names)
    local waiting = counts.total - counts.swapped - counts.failed
    if waiting > 0 and uv.now() < give_up then return end
    timer:close()
    local line = not names[1] and "no client had to swap"
      or ("%d of %d clients have swapped"):format(counts.swapped, counts.total)
        .. (counts.failed > 0 and ('; %d cannot run it (see "players" and the log)'):format(counts.failed) or "")
        .. (waiting > 0 and ("; %d have yet to"):format(waiting) or "")
    answer.text, answer.data.clients =
      answer.text .. "\n" .. line, names[1] and counts or { total = 0, swapped = 0, failed = 0 }
    done(answer)
  end
  timer:start(SWAP_POLL_MS, SWAP_POLL_MS, loop.guard(poll))
  poll()
end

--- A new password takes a moment to hash, and the answer to a command waits until it is in force.
---@param node mw.CoreNode
---@param done fun()
local function once_settled(node, done)
  if node:call "is_settled" then return done() end
  local timer = uv.new_timer()
  timer:start(
    SWAP_POLL_MS,
    0,
    loop.guard(function()
      timer:close()
      once_settled(node, done)
    end)
  )
end

---@param node mw.CoreNode
---@param reread fun(dry_run: boolean): string[] reads the config file again and says what came of it, or raises
---@return mw.Operate
return function(node, reread)
  ---@param words string[]
  ---@param who string
  ---@param done fun(answer: mw.Answer)
  ---@param before string[]? what came of the steps that led here, which were logged as one act with this
  local function run(words, who, done, before)
    if loop.is_stopping() then return done(refusal "the server is stopping") end
    local answer = node:call("ctl", words, who, before ~= nil)
    loop.deliver_notices()
    if before and before[1] then
      local joint = answer.ok and "\n" or "\nno mod was changed: "
      answer.text, answer.data.notes = table.concat(before, "\n") .. joint .. answer.text, before
    end
    once_settled(node, function()
      if answer.data.pause_ms and not answer.data.dry_run then return count_swaps(node, answer, done) end
      done(answer)
    end)
  end

  return function(words, who, done)
    if words[1] == "reread" and (words[2] or "--dry-run") == "--dry-run" and not words[3] then
      node:call("audit", who, table.concat(words, " "))
      local ok, notes = pcall(reread, words[2] ~= nil)
      if not ok then return done(refusal(tostring(notes))) end
      local names = node:call "not_rolled_back"
      if names and not names[1] then
        table.insert(notes, "no mod was reloaded, since each stays rolled back")
        local answer = { ok = true, text = table.concat(notes, "\n"), data = { mods = {}, notes = notes } }
        return once_settled(node, function() done(answer) end)
      end
      local command = { "reload", table.unpack(names or {}) }
      command[#command + 1] = words[2]
      return run(command, who, done, notes)
    end
    local rest, names = {}, {}
    for index, word in ipairs(words) do
      rest[#rest + 1] = word ~= "--test" and word or nil
      names[#names + 1] = index > 1 and not word:find "^%-" and word or nil
    end
    if #rest == #words or (words[1] ~= "reload" and words[1] ~= "load") then return run(words, who, done) end
    node:call("audit", who, table.concat(words, " "))
    test_mods(node, names, function(problem, lines)
      if problem then return done(refusal("nothing was changed, since " .. problem)) end
      run(rest, who, done, lines)
    end)
  end
end
