local Dashboard = require "spec.support.dashboard"
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local uv = require "luv"

local SCHEMA = [[
  setting price: int(0..100) = 3
  setting open: bool = true
  setting mood: enum(calm, wild)
  setting motto: string(20)
  setting token: string(40) secret
  setting spot: vec2
  entity Stall saved { goods: string(20) }
]]

local function rules(code)
  return ([[local Stall = mw.entity "Stall"
    mw.on("join", function(player) mw.place(player, Stall:get "fish" or Stall:spawn({ goods = "cod" }, "fish")) end)
    mw.command("/buy", {}, function() %s return "bought" end)]]):format(code or "")
end

describe("the dashboard #long", function()
  local scene, server, page, address

  lazy_setup(function()
    scene = process.scene()
    scene:write_mod("shop", { schema = SCHEMA, server = rules() })
    scene:write_mod("extra", {})
    server = scene:serve("shop", "--http", "127.0.0.1:0", "--server-name", "<i>Moon</i> base")
    local http = scene:ctl("dashboard").url:match "//([^/]*)"
    server:stop()
    server = scene:start(
      "serve",
      "shop",
      "--listen",
      scene.address,
      "--http",
      http,
      "--server-name",
      "<i>Moon</i> base",
      "--probation",
      "0"
    )
    server:expect "listening on"
    page, address = Dashboard.open(scene), scene:ctl("dashboard").url
    page:visit(address)
  end)
  lazy_teardown(function()
    page:close()
    scene:close()
  end)

  local function join(name, home)
    local player = scene:start("join", scene.address, "--headless", "--name", name, "--home", home or name)
    player:expect "joined"
    return player
  end

  it("signs in and out, and shows hostile names as text", function()
    page:press "Sign out"
    assert.not_matches("Moon<", page:text())
    page:evaluate "location.reload()"
    page:expect "Paste the token"
    page:act("//input[@id='token']", "value", { text = "wrong\n" })
    page:expect "That token is wrong"
    page:act("//input[@id='token']", "value", { text = address .. "\n" })
    page:expect "<i>Moon</i> base.*Tick time"
    assert.matches("^[%d., ]+$", page:await "document.querySelector('polyline.line0').getAttribute('points')")

    local names, players =
      {
        "<img src=x onerror=a=1>",
        "</td><script>a=1//",
        "'${a=1}{{7*7}}&amp;",
        "مرحبا (1",
        "Z\u{336}\u{344}\u{35B}ed",
      }, {}
    for index, name in ipairs(names) do
      players[index] = join(name, "home" .. index)
    end
    page:press "Players"
    page:await "document.querySelectorAll('tbody tr').length === 5"
    assert.same(names, page:evaluate "[...document.querySelectorAll('td:first-child')].map((cell) => cell.textContent)")
    assert.not_matches("Hello", page:text())
    page:fill("Find a name", "IMG")
    page:expect "1 of 5"
    page:open_row "<img"
    page:dismiss()
    page:go "log"
    page:expect "<img src=x onerror=a=1> joined"
    assert.same({ "undefined", 0 }, page:evaluate "[typeof a, document.querySelectorAll('img, i, body script').length]")
    for _, player in ipairs(players) do
      player:stop()
    end
  end)

  it("kicks and bans with a reason and a duration, and lifts bans", function()
    local ada = join "Ada"
    page:go "players"
    page:open_row "Ada"
    page:press "Kick"
    page:fill("Reason", "too loud")
    page:confirm("Kick Ada", "kicked Ada")
    ada:expect "too loud"

    page:press "Everyone"
    page:fill("A name, or #number", "ad")
    page:open_row "Ada"
    page:press "Ban"
    page:fill("For how long", "1w")
    page:fill("Reason", "spam")
    page:confirm("Ban Ada", "banned Ada until")
    local ban = scene:ctl("bans").bans[1]
    assert.equal("spam", ban.reason)
    assert.near(os.time() + 7 * 86400, ban.ends, 600)

    page:press("Bans", "Ban an account")
    page:fill("An account, an address", "203.0.113.0/24")
    page:confirm("Ban this", "banned 203.0.113.0/24")
    for _, name in ipairs { "Ada", "203.0.113.0/24" } do
      page:open_row(name)
      page:press "Lift the ban"
      page:confirm("Unban " .. name, "unbanned")
    end
    page:expect "Nobody is banned"
  end)

  it("gives and takes roles, keeps the allow list, invites, and forgets a player", function()
    join("Ben"):stop()
    page:go "players/everyone"
    page:open_row "Ben"
    page:press "Give a role"
    page:confirm("Give Ben a role", "Ben has the role admin")
    page:press "Roles"
    page:open_row "Ben"
    page:press "Revoke admin"
    page:confirm("Revoke admin from Ben", "no longer has")

    page:press("Allow list", "Add")
    page:fill("A name or an account", "Ben")
    page:confirm("Add to", "Ben is on the allow list")
    page:press "Turn on or off"
    page:confirm("Turn the allow list on", "the allow list is on")
    page:open_row "Ben"
    page:press "Take off"
    page:confirm("Disallow Ben", "no longer on")

    page:press("Invites", "Make an invite")
    local invite = page:expect "mw1%-%S+"
    page:dismiss()
    local guest = scene:start("join", invite, "--headless", "--name", "Guest", "--home", "Guest")
    guest:expect "joined"
    guest:stop()
    page:press "Withdraw all"
    page:confirm("Withdraw all", "every pass so far")
    scene:ctl("allowlist", "off")

    page:press "Everyone"
    page:open_row "Guest"
    page:press "Forget"
    page:fill("to confirm", page:expect "Type “(#%d+)”")
    page:confirm("Forget Guest", "erased the account")
    assert.same({}, scene:ctl("accounts", "Guest").accounts)
  end)

  it("shows what differs on disk, and rehearses, reloads, rolls back, loads and unloads, with a history", function()
    local cy = join "Cy"
    cy:type "/buy"
    cy:expect "bought"
    scene:write_mod("shop", { server = rules 'error "<b>no stock</b>"' })
    page:go "mods"
    page:expect "shop.*differs"
    page:open_row "shop"
    page:expect "changed server.lua"
    page:press "Dry run"
    page:expect "would reload shop"
    page:dismiss()
    page:open_row "shop"
    page:press "Reload"
    page:fill("Only if a rehearsal", true)
    page:confirm("Reload shop", "Refused.*new error 1.*<b>no stock</b>")

    scene:write_mod("shop", { server = rules 'if true then return mw.deny "closed" end' })
    page:open_row "shop"
    page:press "Rehearse"
    page:expect "/buy: 1 of 1 is now denied as closed"
    page:dismiss()
    page:open_row "shop"
    page:press "Reload"
    page:confirm("Reload shop", "reloaded shop: generation 2")
    page:open_row "shop"
    page:press "Roll back"
    page:confirm("Roll back shop", "rolled back shop: generation 3")
    page:open_row "extra"
    page:press "Load"
    page:confirm("Load extra", "loaded extra")
    page:open_row "extra"
    page:press "Unload"
    page:fill("to confirm", "extra")
    page:confirm("Unload extra", "Now: extra is not running")
    page:press "History"
    local earlier = "Reload shop.*done.*Reload shop.*refused.*Start shop"
    page:expect("Unload extra.*the dashboard at 127.0.0.1.*Load extra.*Rollback shop.*" .. earlier)
  end)

  it("lists an error with its line and side, writes its spec, and clears it", function()
    page:go "errors"
    page:expect "shop/server.lua:3: <b>no stock</b>%s+1%s+server%s+%x+ %(rehearsed%)"
    page:open_row "no stock"
    page:press "Write a spec"
    page:expect 'player1:say%("/buy"%).*Save as error_1_spec.lua'
    page:dismiss()
    page:press "Clear"
    page:confirm("Clear all errors", "cleared 1 error")
    page:expect "There are no errors"
  end)

  it("follows and filters the log, and has a console", function()
    page:go "log"
    page:fill("Filter", "MARKER")
    scene:ctl("eval", "shop", 'mw.log.warn "a marker"')
    page:expect "%[shop%] a marker"
    assert.not_matches("joined", page:text())
    page:go "console"
    page:act("//main//input", "value", { text = "entit\t" })
    page:await 'document.querySelector("main input").value === "entities "'
    page:act("//main//input", "value", { text = "shop.Stall\n" })
    page:expect "entities shop.Stall.*fish.*cod"
    page:act("//main//input", "value", { text = "set shop.token hunter22\n" })
    page:expect "secret, set"
    assert.not_matches("hunter22", page:text())
    page:act("//main//input", "value", { text = "kick Cy\n" })
    page:expect "Run “kick Cy”%?"
    page:press "Cancel"
    assert.equal("Cy", scene:ctl("players").players[1].name)
  end)

  it("hides a secret that follows an equals sign in the console", function()
    page:go "console"
    for _, start in ipairs { "password", "set shop.token" } do
      page:fill("Command", start .. "=hunter33")
      page:press "Run"
      page:await 'document.querySelector("main input").value === ""'
      assert.equal(start .. " …", page:evaluate '[...document.querySelectorAll(".typed")].at(-1).lastChild.data')
    end
    page:expect "unknown command"
    assert.not_matches("hunter33", page:text())
  end)

  it("has a control that fits each setting's type", function()
    page:go "settings"
    page:expect "shop.spot"
    local controls =
      page:evaluate "[...document.querySelectorAll('main :is(input, select)')].map((it) => it.type + (it.max ?? ''))"
    assert.same({ "number100", "checkbox", "select-one", "text", "password", "text" }, controls)
    local wanted = { price = "7", open = false, mood = "wild", motto = 'say "cod"', spot = "{ x = 1, y = 2 }" }
    for name, value in pairs(wanted) do
      page:fill("shop." .. name, value)
      page:press "Save"
      page:expect("shop." .. name .. " = ")
    end
    local expected = { ["shop.price"] = 7, ["shop.open"] = false, ["shop.mood"] = "wild", ["shop.motto"] = 'say "cod"' }
    expected["shop.spot"] = { x = 1, y = 2 }
    assert.same(expected, scene:ctl("settings").settings)
    page:evaluate [[(() => { // holds the next command back for two refreshes of the page
      const real = fetch;
      window.fetch = async (url, ...rest) => {
        if (!String(url).endsWith("/set")) return real(url, ...rest);
        window.fetch = real;
        await new Promise((resolve) => setTimeout(resolve, 2200));
        return real(url, ...rest);
      };
    })()]]
    page:fill("shop.price", "8")
    page:press "Save"
    page:expect "shop.price = 8"
    assert.is_false(page:evaluate '[...document.querySelectorAll("main form button")].some((it) => !it.disabled)')
    page:press "Server"
    page:fill("Most players", "9")
    page:press "Save"
    page:expect "1 of 9 players"
    page:press "Set a password"
    page:fill("Password", "sesame")
    page:confirm("Set the password", "joining needs a password")
    page:press "Remove it"
    page:confirm("Remove the password", "needs no password")
  end)

  it("shows the entities, the rooms and the profile", function()
    page:go "entities"
    page:expect "shop.Stall %(1%).*fish.*cod"
    page:go "rooms"
    page:expect "shop.Stall#%d+%s+fish%s+0%s+Cy"
    page:go "profile"
    page:expect "the main script, shop/server.lua:1"
    page:press "Traffic"
    page:expect "shop.Stall%s+entity"
  end)

  it("takes, downloads and restores saves and backups", function()
    local function goods() return scene:ctl("entities", "Stall").entities[1].goods end
    local function stock(word)
      local code = 'mw.entity("Stall"):get("fish").goods = "%s"'
      scene:ctl("eval", "shop", code:format(word))
    end
    page:go "backups/named-saves"
    page:press "Save the game"
    page:fill("Name", "noon")
    page:confirm("Save the game", 'saved as "noon"')
    stock "eel"
    page:open_row "noon"
    page:press "Restore"
    page:fill("to confirm", "restore")
    page:confirm("Restore “noon”", 'restored "noon"')
    assert.equal("cod", goods())
    page:open_row "noon"
    page:press "Delete"
    page:confirm("Delete “noon”", 'forgot "noon"')

    page:go "backups"
    page:press "Back up now"
    local path = page:expect "wrote (%S+)"
    page:dismiss()
    page:devtools("Page.setDownloadBehavior", { behavior = "allow", downloadPath = scene.folder .. "/downloads" })
    page:open_row "on request"
    page:press "Download"
    local saved = scene.folder .. "/downloads/" .. path:match "[^/]*$"
    process.wait_for("the download", function() return uv.fs_stat(saved) end)
    assert.is_true(inline.read(saved) == inline.read(scene.folder .. "/" .. path))
    stock "ray"
    page:press "Restore"
    page:fill("to confirm", "restore")
    page:confirm("Restore manual", "restarting with the world")
    server:expect "the world before is in.*listening on"
    assert.equal("cod", goods())
    page:go "mods/history"
    page:expect "How it ended%s+Start shop"
  end)

  it("shows a moderator only the players, without roles", function()
    join "Di"
    page:visit(scene:ctl("moderator", "add", "Mia").url)
    page:expect "signed in as Mia"
    assert.same(
      { "Players" },
      page:evaluate "[...document.querySelectorAll('header a')].map((link) => link.textContent)"
    )
    page:open_row "Di"
    assert.not_matches("Give a role", page:text())
    page:press "Kick"
    page:confirm("Kick Di", "kicked Di")
    server:expect "Mia %(moderator at 127.0.0.1%) ran: kick"
    scene:ctl("moderator", "remove", "Mia")
    page:expect "has been withdrawn"
  end)
end)
