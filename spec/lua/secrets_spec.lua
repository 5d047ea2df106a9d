--- `secret` settings: who can read one, and all the places that must not show it.
local inline = require "spec.support.inline"
local json = require "dkjson"
local limits = require "spec.support.limits"

local eval = limits.eval
local TOKEN = "Zq7vK2mXw9RbT4nYc8LdF3hJs6PgA1eUo5WiQ0zNxVtB"
local URL = "https://example.com/hooks/" .. TOKEN
local SCHEMA = 'setting url: string(100) = "" secret\nentity Note { text: string(200) server }\n'

local function serve(parts)
  parts = parts or {}
  parts.schema, parts.server = parts.schema or SCHEMA, parts.server or ""
  local server = limits.serve(parts)
  assert(server:ctl("set m.url " .. URL))
  return server
end

--- Fails if any six bytes of the token are in the value.
local function assert_hidden(...)
  local all = json.encode({ ... }, { exception = function(_, value) return json.quotestring(tostring(value)) end })
  for first = 1, #TOKEN - 5 do
    assert.is_nil(all:find(TOKEN:sub(first, first + 5), 1, true), all)
  end
end

--- Compares inside the mod, since `ctl eval` would hide the value.
local function has_value(server, name, mod)
  return limits.ctl(server, "eval", mod or "m", ("mw.settings.%s == %q"):format(name or "url", URL)).values[1]
end

describe("a secret setting", function()
  it("is set by the operator, and read only by the server's script", function()
    local server = serve {
      schema = SCHEMA .. "setting spare: string(9)? secret",
      server = 'mw.on("setting", function(name) print(">", name, #mw.settings[name]) end)',
      client = 'mw.on("load", function() print(">", mw.settings.url) end)',
    }
    assert.is_true(has_value(server))
    assert.is_true(eval(server, "mw.settings.spare == nil"))
    assert.matches("only the operator sets it", inline.error_of(eval, server, 'mw.settings.url = "abcd"'))
    local ada = server:join("Ada", { tap = true })
    assert.same({ "nil" }, inline.said(ada))
    assert(server:ctl 'set m.url ""')
    assert.same({ "url " .. #URL, "url 0" }, inline.said(server))
    assert_hidden(ada.traffic)
  end)

  it("is left out when a script goes through all its settings", function()
    local server = serve { schema = SCHEMA .. "setting level: int = 3" }
    assert.equal('{"level":3}', eval(server, "mw.json.encode(mw.settings)"))
  end)

  it("is hidden in the error of a server that fails to start", function()
    local files = inline.files { server = 'error("cannot use " .. mw.settings.url)' }
    local server = serve()
    local problem = inline.error_of(server.restart, server, "m", files)
    assert.matches("cannot use [secret]", problem, 1, true)
    assert_hidden(problem)
  end)

  it("must be a saved string without a default", function()
    for declaration, says in pairs {
      ["setting a: int secret"] = '"secret" needs a string',
      ['setting a: string(9) = "token" secret'] = "no default",
      ["setting a: string(9) secret transient"] = 'both "secret" and "transient"',
      ["entity A { a: string(9) secret }"] = '"secret" means nothing',
    } do
      assert.matches(says, inline.error_of(limits.serve, { schema = declaration }), 1, true)
    end
  end)

  it("is in no answer of ctl, nor in the log of a command that was mistyped or refused", function()
    local server = limits.serve { schema = SCHEMA, server = "" }
    for _, line in ipairs { "set m.ur %s", "set n.url %s", "set url %s", "set m.url %s%s", "set m.url %s more" } do
      local answer, problem = server:ctl(line:format(URL, URL))
      assert.is_nil(answer)
      assert_hidden(problem)
    end
    local function listing(is_set, shown)
      local declared = { name = "m.url", kind = "string", size = 100, is_secret = true, shown = shown }
      return { settings = {}, secrets = { ["m.url"] = is_set }, declared = { declared } }
    end
    assert.same(listing(false, "(secret, not set)"), select(2, server:ctl "settings"))
    assert.same({ "m.url = (secret, set)", { setting = "m.url", secret = true } }, { server:ctl("set m.url " .. URL) })
    assert.same(listing(true, "(secret, set)"), select(2, server:ctl "settings"))
    eval(server, 'mw.entity("Note"):spawn { text = mw.settings.url }')
    for _, line in ipairs {
      "settings",
      "entities Note",
      "entities $settings",
      "eval m mw.settings",
      "eval m { [mw.settings.url] = { mw.settings.url } }",
      "eval m error(mw.settings.url)",
    } do
      assert_hidden(server:ctl(line))
    end
    assert_hidden(server.log)
    assert.equal(2, inline.count(server.log, "ran: set m.url (hidden)"))
  end)

  it("is hidden when a script prints, raises or traces it, whole or in part", function()
    local server = serve {
      server = [[
        local note = mw.entity("Note"):spawn {}
        mw.on("join", function()
          local url = mw.settings.url
          print(">", "to " .. url .. "!", url:sub(-20), url:sub(1, 19))
          print(("x"):rep(7960) .. url)
          note.text = "." .. url
          mw.task(function() error("cannot reach " .. url) end)
        end)]],
    }
    server:expect_error "cannot reach [secret]"
    assert(server:ctl "trace m on")
    server:join "Ada"
    assert.same({ "to [secret]! [secret] https://example.com" }, inline.said(server))
    assert.equal(1, inline.count(server.log, "cannot reach [secret]"))
    assert.equal(1, inline.count(server.log, 'text = ".[secret]"'))
    assert.matches("cannot reach [secret]", server:errors()[1].message, 1, true)
    assert_hidden(server.log, server:ctl "errors")
  end)

  it("is hidden in what a player is told, but a player's guess at a part is not confirmed", function()
    local server = serve {
      schema = SCHEMA .. "request try by anyone\nrequest again by anyone",
      ["locale/en.lua"] = 'return { at = "at {url}" }',
      server = [[
        mw.handle("try", function() return mw.deny("failed", "at " .. mw.settings.url) end)
        mw.handle("again", function() return mw.deny("failed", mw.t("at", { url = mw.settings.url })) end)
        mw.command("/url", {}, function() return mw.settings.url end)
        mw.command("/echo <word:text>", {}, function(_, args) return args.word end)
        mw.command("/bye", {}, function(player) player:kick(mw.settings.url) end)]],
    }
    local ada, eve = server:join("Ada", { tap = true }), server:join "Eve"
    assert.equal("at [secret]", select(2, ada:ask "try").text)
    assert.equal("at [secret]", select(2, ada:ask "again").text)
    assert.equal("[secret]", ada:say "/url")
    ada:say "/bye"
    assert.equal("kicked", ada.closed.reason)
    assert_hidden(ada.traffic, ada.closed, server.log)
    assert.equal(TOKEN:sub(1, 13), eve:say("/echo " .. TOKEN:sub(1, 13)))
  end)

  it("outlasts a restart, a restore and a rename", function()
    local server = limits.serve { schema = SCHEMA, server = "" }
    assert(server:ctl "save before")
    assert(server:ctl("set m.url " .. URL))
    assert(server:ctl "restore before")
    eval(server, 'mw.store.set("copy", mw.settings.url)')
    server:restart()
    assert.equal("[secret]", eval(server, 'mw.store.get "copy"'))
    assert.is_true(has_value(server))
    server:reload("m", { ["schema.mw"] = SCHEMA:gsub("url(.-)secret", "hook%1secret was(url)") })
    assert(server:ctl "purge")
    assert.is_true(has_value(server, "hook"))
    local files = server.options.files.m
    assert(server:ctl "unload m")
    server:edit("n", files)
    server:edit("n", { ["mod.lua"] = 'return { version = "1.0.0", was = { "m" } }' })
    assert(server:ctl "load n")
    assert.is_true(has_value(server, "hook", "n"))
  end)

  it("is not given away by a reload that drops the word, and can then be purged", function()
    local server = serve { client = "" }
    local ada = server:join("Ada", { tap = true })
    server:reload("m", { ["schema.mw"] = SCHEMA:gsub(" secret", "") })
    assert.equal(0, eval(server, "#mw.settings.url"))
    assert_hidden(ada.traffic, server:ctl "settings")
    assert.matches("the secret m.url", (server:ctl "purge"))
    server:reload("m", { ["schema.mw"] = SCHEMA })
    assert.is_false(has_value(server))
  end)

  it("keeps the value that the setting had before it became secret", function()
    local server = serve { schema = SCHEMA:gsub(" secret", " server") }
    server:reload("m", { ["schema.mw"] = SCHEMA })
    assert_hidden(server:ctl "entities $settings")
    assert.is_true(has_value(server))
    assert_hidden(server:ctl "settings")
  end)

  it("goes to a dedicated standby, and not to a player's", function()
    local server = serve()
    server:handover()
    assert.is_true(has_value(server))
    server:standby(server:join "Ada")
    assert(server:ctl("set m.url " .. URL .. "2"))
    server:handover()
    assert.equal(0, eval(server, "#mw.settings.url"))
  end)
end)
