--- Renders the declarations of shared/options as docs/reference/options.md and, with those of `ctl`, as the man page.
local options = require "moonwire.shared.options"

local pages = {}

local PREFACE = [[
# Options

This page lists every flag of the program, key of the config file and option of the C library. It is generated from
`lua/moonwire/shared/options/`; to update it, run `spec/lua/options_spec.lua` with `MOONWIRE_UPDATE_DOCS=1`.

- **Flag** is what you type after the commands in **Taken by**. Each command also has `--help`.
- **Key** is the name in the config file (`config`), and in the table that a game gives to `mw_serve` or `mw_join`.
- A flag wins over the config file. A path in that file starts from the file's own folder.
- A switch is `true` or `false` in a table. A flag that starts with `--no-` sets its key to `false`.
- A **live** option takes effect when a server reads its config file again, on SIGHUP or `ctl reread`.
  The others take a restart.
- For a **saved** option that you do not give, a value that the server's database holds applies in place of the default.

[The operator's guide](../guide/operators.md) shows a config file, and [the library's page](library.md) shows the calls.
]]

local HEADER = "| Flag | Key | Taken by | Default | Meaning |\n| --- | --- | --- | --- | --- |\n"

---@param option mw.Option
---@return string[] commands that have it as a flag
---@return string[] tables that have it as a key
local function places_of(option)
  local commands, tables = {}, {}
  for place in option.used_by:gmatch "%S+" do
    table.insert((place == "config" or place:find "^mw_") and tables or commands, place)
  end
  return commands, tables
end

---@param option mw.Option
---@return string
local function usage_of(option)
  if option.is_argument then return option.kind.placeholder .. "..." end
  return option.flag .. (option.kind.placeholder and " " .. option.kind.placeholder or "")
end

--- The help of a "--no-" flag says what turning the switch off does, so the key's reader is told that.
---@param option mw.Option
---@return string
local function meaning_of(option)
  local commands, tables = places_of(option)
  local is_negative = option.default == true and commands[1] and tables[1]
  local sentences = { is_negative and "When off: " .. option.help:gsub("^%u", string.lower) or option.help }
  sentences[#sentences + 1] = option.details
  sentences[#sentences + 1] = option.kind.range and ("It takes %s."):format(option.kind.range)
  sentences[#sentences + 1] = option.kind.is_list and commands[1] and not option.is_argument and "Repeat it for more."
    or nil
  return table.concat(sentences, " ")
end

---@param option mw.Option
---@return string
local function row_of(option)
  local commands, tables = places_of(option)
  local has_default = option.default ~= nil and (tables[1] or option.kind.placeholder)
  local cells = {
    commands[1] and ("`%s`"):format(usage_of(option):gsub("|", "\\|")) or "",
    tables[1] and ("`%s`"):format(option.key) or "",
    option.used_by:gsub("%S+", "`%0`"):gsub(" ", ", "),
    has_default and ("`%s`"):format(option.default) or "",
    meaning_of(option) .. (option.is_live and " **Live.**" or "") .. (option.is_saved and " **Saved.**" or ""),
  }
  return "| " .. table.concat(cells, " | ") .. " |\n"
end

---@return string markdown
function pages.reference()
  local parts = { PREFACE }
  for _, group in ipairs(options.groups) do
    parts[#parts + 1] = ("\n## %s\n\n%s"):format(group.title, HEADER)
    for _, option in ipairs(group) do
      parts[#parts + 1] = row_of(option)
    end
  end
  return table.concat(parts)
end

--- Escapes a line of text for roff.
---@param line string
---@return string
function pages.roff(line)
  local escaped = line:gsub("\\", "\\e"):gsub("%-", "\\-"):gsub("…", "..."):gsub("`(.-)`", "\\fB%1\\fR")
  return (escaped:gsub("^[.']", "\\&%0"))
end

--- An option that only the library has gets no entry.
---@param option mw.Option
---@return string
local function manual_entry(option)
  local commands = places_of(option)
  local in_config = options.server[option.key] == option
  if not commands[1] and not in_config then return "" end
  local heading = commands[1] and ("`%s` (%s)"):format(usage_of(option), table.concat(commands, ", "))
    or ("`%s` (config file only)"):format(option.key)
  local lines = { heading, meaning_of(option) }
  if option.default ~= nil and (option.kind.placeholder or not commands[1]) then
    lines[#lines + 1] = ("Default: %s."):format(option.default)
  end
  if in_config and commands[1] then lines[#lines + 1] = ("Config key: `%s`."):format(option.key) end
  for index, line in ipairs(lines) do
    lines[index] = pages.roff(line)
  end
  return ".TP\n" .. table.concat(lines, "\n") .. "\n"
end

---@return string roff the body of the section OPTIONS
function pages.manual()
  local parts = {}
  for _, group in ipairs(options.groups) do
    parts[#parts + 1] = (".SS %s\n"):format(group.title)
    for _, option in ipairs(group) do
      parts[#parts + 1] = manual_entry(option)
    end
  end
  return table.concat(parts)
end

---@param commands mw.CtlCommand[]
---@return string roff the body of the section CTL COMMANDS
function pages.ctl_manual(commands)
  local parts = {}
  for index, command in ipairs(commands) do
    local help = command.help:gsub("^%l", string.upper) .. "."
    parts[index] = (".TP\n%s\n%s\n"):format(pages.roff("`" .. command.usage .. "`"), pages.roff(help))
  end
  return table.concat(parts)
end

return pages
