--- The forms that a host's plain values must have before a standby relies on them. A form is a function that says
--- whether a value has it.
local manifest = require "moonwire.shared.mod.manifest"
local text = require "moonwire.text"

--- These keep the core's tables and clocks in range. No host that runs Moonwire comes near the last two.
local MAX_SLOT, MAX_TABLE, MAX_MESSAGE, MAX_COUNT, MAX_SECONDS = 255, 1535, 65535, 1 << 42, 1e15

local function of_type(name)
  return function(value) return type(value) == name end
end

local function number(least, most)
  return function(value) return type(value) == "number" and value >= least and value <= most end
end

local function integer(least, most)
  return function(value) return math.type(value) == "integer" and value >= least and value <= most end
end

local function optional(form)
  return function(value) return value == nil or form(value) end
end

local function record(fields)
  return function(value)
    if type(value) ~= "table" then return false end
    for name, form in pairs(fields) do
      if not form(value[name]) then return false end
    end
    return true
  end
end

local function map(key_form, value_form)
  return function(value)
    if type(value) ~= "table" then return false end
    for key, item in pairs(value) do
      if not (key_form(key) and value_form(item)) then return false end
    end
    return true
  end
end

--- A map from names to ids, of which no two are the same.
local function ids(most)
  local has_form = map(of_type "string", integer(1, most))
  return function(value)
    local seen = {}
    for _, id in pairs(has_form(value) and value or {}) do
      if seen[id] then return false end
      seen[id] = true
    end
    return has_form(value)
  end
end

local is_string, is_boolean, is_table = of_type "string", of_type "boolean", of_type "table"
local count, seconds, speed = integer(0, MAX_COUNT), number(0, MAX_SECONDS), number(0, 1e6)
local name_set = map(is_string, is_boolean)

local forms = { count = count }

--- mw.GamePart. Each option is checked where it is used.
forms.game = record {
  mods = map(count, record { name = manifest.is_mod_name, number = count }),
  ids = record {
    slots = ids(MAX_SLOT),
    tables = ids(MAX_TABLE),
    messages = ids(MAX_MESSAGE),
    message_log = is_string,
    last_table = integer(0, MAX_TABLE),
    last_message = integer(0, MAX_MESSAGE),
    last_serial = count,
  },
  epoch = is_string,
  pace = record { speed = speed, paused = is_boolean, game_s = seconds, tick_s = seconds },
  options = is_table,
  verifier = function(value) return value == "" or text.is_hash(value) end,
  allowed = map(text.is_hash, is_boolean),
  pass_key = is_string,
}

--- mw.Seat's `copies`. A report is checked as a client's is.
forms.copies = map(is_string, is_table)

local lineage
lineage = record {
  shape = is_string,
  formerly = name_set,
  parts = optional(map(is_string, function(value) return lineage(value) end)),
  version = optional(count),
}

--- The database's facts that a server reads without checking them, by the first word of their names.
forms.facts = {
  deploy = record {
    number = count,
    at = count,
    by = is_string,
    action = is_string,
    mods = map(count, record { name = is_string, build = optional(text.is_hash), failed_clients = optional(count) }),
    outcome = is_string,
    ended_at = optional(count),
    problem = optional(is_string),
    clients = count,
    failed_clients = count,
  },
  exchanges = count,
  moderator_salts = map(is_string, is_string),
  pace = record { speed = speed, speed_by = optional(is_string), paused_by = name_set },
  password_salt = text.is_hash,
  schema = record {
    types = map(is_string, lineage),
    version = is_string,
    hash = optional(is_string),
    formerly = map(count, is_string),
  },
  to_forget = map(count, count),
}

return forms
