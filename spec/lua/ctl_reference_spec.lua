--- The tables in docs/reference/ctl.md are generated from the commands' declarations.
--- To update them, run this spec with MOONWIRE_UPDATE_DOCS=1.
require "moonwire.core" -- which brings moonwire.crypto
local inline = require "spec.support.inline"
local options = require "moonwire.shared.options"

local PAGE = "docs/reference/ctl.md"
local MARK =
  "<!-- The rest is generated from lua/moonwire/node/server/ctl/commands by spec/lua/ctl_reference_spec.lua. -->\n"

local function row(command)
  local sentences = { command.help:gsub("^%l", string.upper) .. "." }
  sentences[#sentences + 1] = command.details
  sentences[#sentences + 1] = command.is_for_moderators == true and "A moderator's token allows it." or nil
  return ("| `%s` | %s |\n"):format(command.usage:gsub("|", "\\|"), table.concat(sentences, " "))
end

local function render(commands)
  local parts, group = {}, nil
  for _, command in ipairs(commands) do
    if command.group ~= group then
      group = command.group
      parts[#parts + 1] = ("\n## %s\n\n| Command | What it does |\n| --- | --- |\n"):format(group)
    end
    parts[#parts + 1] = row(command)
  end
  return table.concat(parts)
end

describe("the declarations of ctl's commands", function()
  local server, commands

  before_each(function()
    server = inline.serve {}
    commands = server.node:call "ctl_commands"
  end)

  it("match the reference; if not, run this spec with MOONWIRE_UPDATE_DOCS=1", function()
    local page = inline.read(PAGE)
    local fresh = page:sub(1, select(2, assert(page:find(MARK, 1, true)))) .. render(commands)
    if os.getenv "MOONWIRE_UPDATE_DOCS" == "1" then inline.write(".", { [PAGE] = fresh }) end
    assert.equal(fresh, inline.read(PAGE))
  end)

  it("are what help lists and what the console completes", function()
    local help, names = server:ctl "help", {}
    for index, command in ipairs(commands) do
      assert.matches(command.usage:gsub("%p", "%%%0") .. " +" .. command.help:gsub("%p", "%%%0"), help)
      names[index] = command.name
    end
    table.sort(names)
    assert.same(names, server.node:call("ctl", { "complete", "" }).data.words)
  end)

  it("give the help of one command", function()
    server = inline.serve { server = 'mw.command("/give <n:int>", { help = "hand out" }, print)' }
    local usage = "ban PLAYER|ADDRESS [DURATION] [REASON...]  kick and keep out"
    assert.equal(usage, server:ctl("help ban"):sub(1, #usage))
    assert.matches("\nFor example, `ban Ben 12h spam`", (server:ctl "help ban"))
    assert.matches("\nSee the guide to saving%.$", (server:ctl "help save"))
    assert.equal("/give <n>  hand out", (server:ctl "help /give"))
    assert.same({ nil, 'unknown command "bann"; did you mean "ban"?' }, { server:ctl "help bann" })
    assert.same({ "give", "grant" }, server.node:call("ctl", { "complete", "help", "g" }).data.words)
  end)

  it("say which flags a command takes, and a flag takes the place of no argument", function()
    for line, problem in pairs {
      ["reread now"] = "usage: reread [--dry-run]",
      ["reread --force"] = "reread does not take --force",
      ["reread --dry-run"] = "this server has no config file",
      ["load --dry-run"] = "usage: load [--dry-run] [--test] MOD...",
      ["restore --force"] = "usage: restore [--force] SAVE",
      ["restore one two"] = "usage: restore [--force] SAVE",
    } do
      assert.same({ nil, problem }, { server:ctl(line) })
    end
    server:ctl "save dawn"
    assert.same({ "dawn" }, server.node:call("ctl", { "complete", "restore", "--force", "" }).data.words)
  end)

  it("have only flags that the command line passes on", function()
    local declared, passed = {}, {}
    for _, command in ipairs(commands) do
      for flag in pairs(command.flags) do
        declared[flag] = true
      end
    end
    for _, option in ipairs(options.of "ctl") do
      passed[option.flag] = option.is_ctl_word
    end
    assert.same(declared, passed)
  end)

  it("allow a moderator only the commands of the page of players", function()
    local allowed = {}
    for _, command in ipairs(commands) do
      allowed[#allowed + 1] = command.is_for_moderators and command.name
    end
    assert.equal(
      "players accounts kick ban unban bans roles allowlist allow disallow invite",
      table.concat(allowed, " ")
    )
  end)
end)
