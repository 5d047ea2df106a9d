--- Options are declared once. With MOONWIRE_UPDATE_DOCS=1, this spec rewrites the pages that are made from them.
require "moonwire.core" -- provides moonwire.crypto
local inline = require "spec.support.inline"
local options = require "moonwire.shared.options"
local pages = require "spec.support.option_pages"

---@param path string
---@param expected string
local function assert_current(path, expected)
  if os.getenv "MOONWIRE_UPDATE_DOCS" == "1" then assert(assert(io.open(path, "w")):write(expected)):close() end
  assert(inline.read(path) == expected, path .. " is stale; run this spec with MOONWIRE_UPDATE_DOCS=1")
end

---@param heading string
---@param body string
local function assert_manual_section(heading, body)
  local path = "packaging/moonwire.1"
  local before, after = inline.read(path):match("^(.-\n%.SH " .. heading .. "\n).-(%.SH .*)$")
  assert_current(path, before .. body .. after)
end

describe("the generated pages", function()
  it(
    "have a reference row for each option",
    function() assert_current("docs/reference/options.md", pages.reference()) end
  )

  it(
    "have a manual entry for each flag and config key",
    function() assert_manual_section("OPTIONS", pages.manual()) end
  )

  it(
    "have a manual entry for each command of ctl",
    function() assert_manual_section("CTL COMMANDS", pages.ctl_manual(require "moonwire.program.cli.ctl_commands")) end
  )
end)

describe("an option", function()
  ---@param place string
  ---@return table<string, true>
  local function keys_of(place)
    local keys = {}
    for _, option in ipairs(options.of(place)) do
      keys[option.key] = true
    end
    return keys
  end

  it("is still taken wherever it was released", function()
    for place, released in pairs {
      config = [[data mods load listen http relay listed advertise fleet fleet_name fleet_creds fleet_ca fleet_cert
        fleet_key tick budget memory peer_messages watch reserve_names name password max_players allow allow_list
        probation log]],
      mw_serve = [[secret database mods password budget memory listen load name tick max_players allow allow_list
        reserve_names probation peer_messages relay listed advertise]],
      mw_join = [[secret database mods password budget memory address name any_name server_key moves cache scripts
        download]],
    } do
      for key in released:gmatch "%S+" do
        assert.is_true(keys_of(place)[key], place .. " " .. key)
      end
    end
  end)

  it("has a default that its own check accepts", function()
    for _, group in ipairs(options.groups) do
      for _, option in ipairs(group) do
        assert.is_nil(option.default ~= nil and option.check(option.default) or nil, option.key)
      end
    end
  end)

  it("is read from its flag, where --no- means false and a host's --name is not the server's", function()
    local flags = { no_peer_messages = true, server_name = "Base", name = "Ada", load = {}, tick = 20 }
    assert.same({ peer_messages = false, name = "Base", tick = 20 }, options.from_flags("config", flags))
  end)

  it("reaches the node under the node's name for it, with a default unless the database may hold a value", function()
    local serving = options.from_library("serve", { tick = 20.0, secret = ("61"):rep(32), allow = {} })
    assert.same({ 20, ("a"):rep(32), "mods", 64 }, { serving.tick_hz, serving.secret, serving.dir, serving.memory_mib })
    assert.equal("integer", math.type(serving.tick_hz))
    assert.is_true(serving.allow_list)
    assert.is_nil(serving.max_players)
    assert.is_nil(serving.host)
  end)

  it("lets the server change only a name that the player did not choose", function()
    local unnamed, named = options.from_library("join", nil), options.from_library("join", { name = "Ada" })
    assert.same({ "Player", true, "Ada", false }, { unnamed.name, unnamed.any_name, named.name, named.any_name })
  end)

  it("is refused by the library with its name and the cause", function()
    for expected, given in pairs {
      ['the option "tick" must be a whole number from 1 to 1000'] = { tick = 1001 },
      ['there is no option "tikc"; did you mean "tick"?'] = { tikc = 1 },
      ['the option "secret" must be 64 hex digits'] = { secret = "abc" },
      ["the options must be a table"] = "tick",
    } do
      assert.error(function() options.from_library("serve", given) end, expected)
    end
  end)
end)

describe("a server's saved options", function()
  local server

  local function configure(given) server.node:call("configure", given) end

  before_each(function() server = inline.serve {} end)

  it("take a given value, then a saved one, and then the default", function()
    local function cap() return select(2, server:ctl "cap").max_players end
    assert.equal(options.server.max_players.default, cap())
    server:ctl "cap 5"
    configure { max_players = 7 }
    assert.equal(7, cap())
    configure {}
    assert.equal(5, cap())
  end)

  it("keep their value when the config is read again, unless they are live", function()
    server:ctl "peer_messages off"
    configure { peer_messages = true }
    assert.equal("messages between clients are refused", (server:ctl "peer_messages off"))
  end)

  it("tell the players of a name that comes from reading the config again", function()
    local ada = server:join "Ada"
    configure { name = "Moon Base" }
    server:advance(0.2)
    assert.equal("Moon Base", ada.node:call("screen").server)
  end)
end)
