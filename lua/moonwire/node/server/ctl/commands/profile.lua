--- `ctl profile`: what each callback has cost since its mod was loaded, and each message and entity type since the
--- server started.
local catalog = require "moonwire.sys.catalog"
local columns = require "moonwire.shared.columns"
local vms = require "moonwire.sys.vms"

local NS_PER_MS = 1e6

---@param mod mw.Generation
---@param callbacks table[] gains a row for each of the mod's callbacks
---@return table total
local function add_callbacks(mod, callbacks)
  local total = { name = mod.name, calls = 0, time_ms = 0, memory_bytes = vms.memory(mod.slot) }
  for _, cost in ipairs(vms.call(mod.slot, "costs")) do
    local is_mods_own = cost.file and cost.file:match "^[^/]*" == mod.name
    callbacks[#callbacks + 1] = {
      mod = mod.name,
      callback = cost.label,
      file = is_mods_own and cost.file or nil,
      line = is_mods_own and cost.line or nil,
      calls = cost.calls,
      time_ms = cost.time_ns / NS_PER_MS,
      self_ms = cost.self_ns / NS_PER_MS,
      mean_ms = cost.time_ns / cost.calls / NS_PER_MS,
      worst_ms = cost.worst_ns / NS_PER_MS,
      allocated_bytes = cost.allocated_bytes,
    }
    total.calls, total.time_ms = total.calls + cost.calls, total.time_ms + cost.self_ns / NS_PER_MS
  end
  return total
end

---@param mod mw.Generation
---@param traffic table[] gains a row for each of the mod's messages and entity types
local function add_traffic(mod, traffic)
  for name, id in pairs(mod.layout.messages) do
    local kind = mod.schema.messages[name].kind
    traffic[#traffic + 1] = { mod = mod.name, name = name, kind = kind, bytes = catalog.bytes_sent(id) }
  end
  for name in pairs(mod.schema.entities) do
    local bytes = catalog.bytes_sent(mod.layout.tables[name].id, true)
    traffic[#traffic + 1] = { mod = mod.name, name = name, kind = "entity", bytes = bytes }
  end
end

---@param data {mods: table[], callbacks: table[], traffic: table[]}
---@return string
local function describe(data)
  local mods = { { "MOD", "CALLS", "MS", "MEMORY" } }
  local callbacks = { { "PLACE", "CALLBACK", "CALLS", "SELF MS", "TOTAL MS", "MEAN MS", "WORST MS", "ALLOCATED" } }
  local traffic = { { "MOD", "KIND", "NAME", "BYTES" } }
  for index, item in ipairs(data.mods) do
    mods[index + 1] = { item.name, item.calls, ("%.1f"):format(item.time_ms), item.memory_bytes // 1024 .. " KiB" }
  end
  for index, item in ipairs(data.callbacks) do
    callbacks[index + 1] = {
      item.file and item.file .. ":" .. item.line or item.mod,
      item.callback,
      item.calls,
      ("%.1f"):format(item.self_ms),
      ("%.1f"):format(item.time_ms),
      ("%.3f"):format(item.mean_ms),
      ("%.3f"):format(item.worst_ms),
      item.allocated_bytes // 1024 .. " KiB",
    }
  end
  for index, item in ipairs(data.traffic) do
    traffic[index + 1] = { item.mod, item.kind, item.name, item.bytes }
  end
  return table.concat({ columns(mods), columns(callbacks), columns(traffic) }, "\n\n")
end

---@type mw.CtlRun
local function run(server, args)
  local data = { callbacks = {}, traffic = {}, mods = {} }
  for index, mod in ipairs(args[1] and { server.running:find(args[1]) } or server.running.list) do
    data.mods[index] = add_callbacks(mod, data.callbacks)
    add_traffic(mod, data.traffic)
  end
  table.sort(data.callbacks, function(a, b) return a.self_ms > b.self_ms end)
  table.sort(data.traffic, function(a, b) return a.bytes > b.bytes end)
  return describe(data), data
end

---@type mw.CtlCommand
return {
  name = "profile",
  arguments = "[MOD]",
  help = "each callback's file, line, calls, time and memory; bytes for each message and type",
  details = "See [finding slow code](../guide/mod-authors.md#finding-slow-code).",
  is_prompt = true,
  run = run,
}
