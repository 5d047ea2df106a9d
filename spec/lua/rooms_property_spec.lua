--- Random steps with rooms, taken both on a server and in a plain model. After each few, the server's lists and every
--- client's view must be the model's.
local inline = require "spec.support.inline"

local NAMES, MOST_ENTITIES, RADIUS, DEEPEST = { "Ada", "Ben", "Cy" }, 14, 15, 3

local SCHEMA = [[entity House saved { at: vec2 position stream(20), pad: string(%d) }
  entity Tent { at: vec2 position, pad: string(%d) }
  entity Eye { at: vec2 position }]]

--- Houses and tents are keyed by their names, "H1" or "T2".
local COMMON = [[House, Tent = mw.entity "House", mw.entity "Tent"
  function E(key) return House:get(key) or Tent:get(key) end
  function words(list, field)
    local all = {}
    for index, each in ipairs(list) do all[index] = each[field] end
    table.sort(all)
    return table.concat(all, " ")
  end
]]

local SERVER = COMMON
  .. [[P, Eye = mw.find_player, mw.entity "Eye"
  for x = 0, 30, 10 do if not Eye:get(x) then Eye:spawn({ at = mw.vec(x, 0) }, x) end end
  function survey(key)
    local room = key and E(key)
    local near = House:near(mw.vec(0, 0), 15, room)
    for _, tent in ipairs(Tent:near(mw.vec(0, 0), 15, room)) do table.insert(near, tent) end
    return { words(mw.players(room), "name"), room and words(mw.contents(room), "key") or "", words(near, "key") }
  end]]

local CLIENT = COMMON
  .. [[mw.command("/survey", {}, function()
    local all, room = {}, mw.room(mw.me)
    for house in House:each() do table.insert(all, house) end
    for tent in Tent:each() do table.insert(all, tent) end
    local players, contents = room and mw.players(room) or {}, room and mw.contents(room) or {}
    return ("sees %s; with %s; among %s"):format(words(all, "key"), words(players, "name"), words(contents, "key"))
  end)]]

local function clone(value)
  if type(value) ~= "table" then return value end
  local copy = {}
  for key, part in pairs(value) do
    copy[key] = clone(part)
  end
  return copy
end

--- The sorted keys whose values pass a test.
local function keys(map, test)
  local list = {}
  for key, value in pairs(map) do
    if not test or test(value, key) then list[#list + 1] = key end
  end
  table.sort(list)
  return list
end

local function words(map, test) return table.concat(keys(map, test), " ") end

local function pick(list) return list[math.random(math.max(1, #list))] end

local function is_saved(key) return key:sub(1, 1) == "H" end

-- The model. `things` has each entity's `x`, `room`, `parent` and `list`; `rooms` has each player's room.

local function children(model, key)
  return keys(model.things, function(thing) return thing.parent == key end)
end

local function place_family(model, key, room)
  model.things[key].room = room
  for _, child in ipairs(children(model, key)) do
    place_family(model, child, room)
  end
end

local function despawn(model, key, spares_saved)
  model.things[key] = nil
  for _, name in ipairs(NAMES) do
    if model.rooms[name] == key then model.rooms[name] = nil end
  end
  for _, other in ipairs(keys(model.things, function(thing) return thing.parent == key or thing.room == key end)) do
    if model.things[other] and not (spares_saved and is_saved(other)) then despawn(model, other, spares_saved) end
  end
end

local function ancestors(model, key)
  local parent = model.things[key].parent
  return parent and { key, table.unpack(ancestors(model, parent)) } or { key }
end

local function height(model, key)
  local most = 0
  for _, child in ipairs(children(model, key)) do
    most = math.max(most, height(model, child))
  end
  return most + 1
end

local function sees(model, name, key)
  local root
  for _, member in ipairs(ancestors(model, key)) do
    root = model.things[member]
    if root.list and not root.list[name] then return false end
  end
  if root.room and root.room ~= model.rooms[name] then return false end
  return root.list or not model.eyes[name] or math.abs(root.x - model.eyes[name]) <= RADIUS
end

--- Houses become what they were in the save. A player who is in a tent stays there.
local function restore(model, save)
  for _, key in ipairs(keys(model.things)) do
    if is_saved(key) and not save.things[key] then despawn(model, key, true) end
  end
  for key, thing in pairs(save.things) do
    if is_saved(key) then model.things[key] = clone(thing) end
  end
  for _, name in ipairs(NAMES) do
    local now, was = model.rooms[name], save.rooms[name]
    if not now or is_saved(now) then model.rooms[name] = was and is_saved(was) and was or nil end
  end
end

local function code_of(key) return key and ("E %q"):format(key) or "nil" end

--- Each changes the model, and returns the Lua that does the same on the server; or nil if it does not apply.
--- `key` is some entity's, and `room` is another's or nil.
local STEPS = {
  function(model, _, room)
    if #keys(model.things) >= MOST_ENTITIES then return end
    local type, x = pick { "House", "Tent" }, math.random(0, 3) * 10
    local key = type:sub(1, 1) .. math.random(1 << 30)
    model.things[key] = { x = x, room = room }
    return ("%s:spawn({ at = mw.vec(%d, 0), room = %s }, %q)"):format(type, x, code_of(room), key)
  end,
  function(model, key, room)
    if model.things[key].parent then return end
    place_family(model, key, room)
    return ("mw.place(E %q, %s)"):format(key, code_of(room))
  end,
  function(model, _, room)
    local name = pick(NAMES)
    model.rooms[name] = math.random(2) == 1 and model.rooms[pick(NAMES)] or room
    return ("mw.place(P %q, %s)"):format(name, code_of(model.rooms[name]))
  end,
  function(model, key, parent)
    local above = parent and ancestors(model, parent) or {}
    for _, ancestor in ipairs(above) do
      if ancestor == key or is_saved(ancestor) ~= is_saved(key) or #above + height(model, key) > DEEPEST then return end
    end
    model.things[key].parent = parent
    if parent then place_family(model, key, model.things[parent].room) end
    return ("E(%q).parent = %s"):format(key, code_of(parent))
  end,
  function(model, key)
    if math.random(3) > 1 then return end
    despawn(model, key)
    return ("E(%q):despawn()"):format(key)
  end,
  function(model, key)
    model.things[key].x = math.random(0, 3) * 10
    return ("E(%q).at = mw.vec(%d, 0)"):format(key, model.things[key].x)
  end,
  function(model, key)
    local first, second, has_list = pick(NAMES), pick(NAMES), math.random(3) == 1
    model.things[key].list = has_list and { [first] = true, [second] = true } or nil
    return ("mw.show(E %q, %s)"):format(key, has_list and ("{ P %q, P %q }"):format(first, second) or "nil")
  end,
  function(model)
    local name = pick(NAMES)
    model.eyes[name] = math.random(3) > 1 and math.random(0, 3) * 10 or nil
    local focus = model.eyes[name] and ("Eye:get(%d), %d"):format(model.eyes[name], RADIUS) or "nil"
    return ("mw.focus(P %q, %s)"):format(name, focus)
  end,
}

--- Takes a few steps in the model, and returns them as one piece of Lua.
local function take_steps(model)
  local lines = {}
  for _ = 1, math.random(4) do
    local all = keys(model.things)
    local step = #all < 5 and STEPS[1] or pick(STEPS)
    local is_used = function(_, key)
      return words(model.rooms, function(room) return room == key end) ~= ""
    end
    local room = math.random(4) > 1 and (math.random(2) == 1 and pick(keys(model.things, is_used)) or pick(all)) or nil
    lines[#lines + 1] = step(model, pick(all), room)
  end
  return table.concat(lines, "; ")
end

local function compare(server, clients, model, story)
  local function players_in(room)
    return words(clients, function(_, name) return model.rooms[name] == room end)
  end
  local function compare_room(room)
    local contents = words(model.things, function(thing) return room and thing.room == room end)
    local near = words(model.things, function(thing) return thing.x <= RADIUS and (thing.room or room) == room end)
    local _, data = assert(server:command { "eval", "m", ("survey(%q)"):format(room) })
    assert.same({ players_in(room), contents, near }, data.values[1], ("room %s after %s"):format(room, story))
  end
  compare_room(nil)
  for room in pairs(model.things) do
    compare_room(room)
  end
  for _, name in ipairs(NAMES) do
    local room = model.rooms[name]
    local expected = ("sees %s; with %s; among %s"):format(
      words(model.things, function(_, key) return sees(model, name, key) end),
      room and players_in(room) or "",
      words(model.things, function(thing, key) return room and thing.room == room and sees(model, name, key) end)
    )
    assert.equal(expected, clients[name]:say "/survey", ("%s after %s"):format(name, story))
  end
end

local function play(seed)
  math.randomseed(seed)
  local server = inline.serve({ schema = SCHEMA:format(1, 1), server = SERVER, client = CLIENT }, { seed = seed })
  local model, clients, save, story = { things = {}, rooms = {}, eyes = {} }, {}, nil, { "seed " .. seed }
  for _, name in ipairs(NAMES) do
    clients[name] = server:join(name)
  end
  local function act(words_of_command)
    table.insert(story, table.concat(words_of_command, " "))
    return server:command(words_of_command)
  end
  for _ = 1, 120 do
    local choice = math.random(24)
    if choice == 1 then
      local name = pick(NAMES)
      table.insert(story, "rejoin " .. name)
      clients[name]:leave()
      clients[name], model.eyes[name] = server:join(name), nil
    elseif choice == 2 then
      server:edit("m", { ["schema.mw"] = SCHEMA:format(math.random(2), math.random(2)) })
      assert(act { "reload", "m" })
    elseif choice == 3 then
      table.insert(story, "save")
      save = assert(server:ctl "save one") and clone(model)
    elseif choice <= 5 and save then
      assert(act { "restore", "one" })
      restore(model, save)
    elseif choice <= 8 then
      local _, problem = act { "eval", "m", take_steps(clone(model)) .. '; error "undone"' }
      assert.matches("undone$", problem:match "[^\n]*")
    else
      assert(act { "eval", "m", "do " .. take_steps(model) .. " end" })
    end
    if math.random(3) == 1 then server:advance(0.03) end
    if math.random(2) == 1 then
      server:advance(0.4)
      compare(server, clients, model, table.concat(story, "\n"))
    end
  end
end

describe("random moves between rooms, families, despawns, undone steps, rejoins, reloads and restores", function()
  it("leave the server's lists and each client's view as a plain model has them", function()
    for seed = 1, 8 do
      play(seed)
    end
  end)

  it("do so for many more seeds #long", function()
    for seed = 9, tonumber(os.getenv "MOONWIRE_SEEDS" or 100) do
      play(seed)
    end
  end)
end)
