--- The player's page: its widgets and controls, what it keeps, and what it says when something is wrong.
local Page = require "spec.support.page"
local inline = require "spec.support.inline"
local process = require "spec.support.process"

local TAB, ENTER, DOWN = "\u{E004}", "\u{E007}", "\u{E015}"

local WIDGETS = [[local said, order = "nothing", { "one", "two", "three" }
  mw.ui.key("k", "knock", function() said = "knocked" end)
  mw.ui.panel("All", function()
    local rows, held = {}, {}
    for index, name in ipairs(order) do
      rows[index] = { text = name, on_click = function() said = "row " .. name end }
    end
    for _, key in ipairs { "w", "a", "s", "d", "space" } do
      if mw.ui.down(key) then held[#held + 1] = key end
    end
    return {
      mw.ui.map { width = 10, height = 5, on_click = function(x, y) said = ("map %.0f %.0f"):format(x, y) end,
        items = { { x = 1, y = 1, glyph = "o", label = "well", on_click = function() said = "the well" end } } },
      mw.ui.text(("said <%s> held <%s> order <%s>"):format(said, table.concat(held, " "), table.concat(order, " "))),
      mw.ui.gauge { label = "Fuel", value = 3, max = 4 },
      mw.ui.button { text = "Ring", on_click = function() mw.ui.toast "Ding" end },
      mw.ui.input { label = "Motto", on_submit = function(text) said = text end },
      mw.ui.list(rows, { on_reorder = function(from, to) table.insert(order, to, table.remove(order, from)) end }),
    }
  end)]]

describe("the page #web", function()
  local page, scene, server, link

  lazy_setup(function() page = Page.open "webrtc" end)
  lazy_teardown(function() page:close() end)
  before_each(function() scene = process.scene() end)
  after_each(function()
    page:leave()
    scene:close()
  end)

  local function serve(mod, ...)
    scene:write_mod("m", mod)
    server, link = Page.serve(scene, ...)
  end

  local function count_bytes_fetched()
    return page:evaluate [[performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)]]
  end

  local function account_of(name)
    for _, player in ipairs(scene:ctl("players").players) do
      if player.name == name then return player.account end
    end
  end

  it("takes under 700 kB the first time, and later only asks whether it has changed", function()
    serve { client = "" }
    page:join(link, "Ada")
    assert.near(550000, count_bytes_fetched(), 149999)
    page:join(link, "Ada")
    assert.is_true(count_bytes_fetched() < 500)
    assert.is_true(
      page:evaluate "performance.getEntriesByType('resource').every(({ name }) => name.startsWith(origin))"
    )
    assert.same({}, page:errors())
  end)

  it("has every widget for a mouse", function()
    serve { client = WIDGETS }
    page:join(link, "Ada")
    assert.equal("75", page:evaluate "document.querySelector('[role=meter][aria-label=Fuel]').ariaValueNow")
    page:click "Ring"
    page:expect "Ding"
    page:click "two"
    page:expect "said <row two>"
    page:click "knock"
    page:expect "said <knocked>"
    page:fill("//label[contains(., 'Motto')]/input", "was säd" .. ENTER)
    page:expect "said <was säd>"
    local down, up = { type = "pointerDown", button = 0 }, { type = "pointerUp", button = 0 }
    page:perform("mouse", page:move_to("canvas", 0.5, 0.5), down, up)
    page:expect "said <map 5 [23]>"
    page:perform("mouse", page:move_to(".handle", 0.5, 0.5), down, page:move_to(".rows > :last-child", 0.5, 0.5), up)
    page:expect "order <two three one>"
    assert.same({}, page:errors())
  end)

  it("can be played by keyboard alone, and names each control for a screen reader", function()
    serve { client = WIDGETS }
    page:join(link, "Ada")
    local function tab_to(name)
      for _ = 1, 40 do
        page:press(TAB)
        local _, element = next(page:command("GET", "/element/active"))
        local label = page:command("GET", ("/element/%s/computedlabel"):format(element))
        assert.is_true(label ~= "" or page:evaluate "document.activeElement == document.body")
        if label:find(name, 1, true) then return end
      end
      error("no control is called " .. name)
    end
    page:key("w", true)
    page:expect "held <w>"
    page:key("w", false)
    page:press "k"
    page:expect "said <knocked> held <>"
    tab_to "A map"
    page:press(DOWN, ENTER)
    page:expect "said <map 5 3>"
    tab_to "well"
    page:press(ENTER)
    page:expect "said <the well>"
    tab_to "Move one"
    page:press(ENTER)
    tab_to "Move two"
    page:press(ENTER)
    page:expect "order <two one three>"
    tab_to "Settings"
  end)

  it("gives a phone a pad and a button for the keys that are held, and follows its dark mode", function()
    serve { client = WIDGETS }
    page:devtools(
      "Emulation.setDeviceMetricsOverride",
      { width = 390, height = 760, deviceScaleFactor = 1, mobile = true }
    )
    page:devtools("Emulation.setTouchEmulationEnabled", { enabled = true })
    finally(function()
      page:devtools "Emulation.clearDeviceMetricsOverride"
      page:devtools("Emulation.setTouchEmulationEnabled", { enabled = false })
      page:devtools("Emulation.setEmulatedMedia", { features = {} })
    end)
    page:join(link, "Ada")
    local function touch(how, ...) page:devtools("Input.dispatchTouchEvent", { type = how, touchPoints = { ... } }) end
    local pad, trigger = page:move_to(".pad", 0.8, 0.2), page:move_to(".trigger", 0.5, 0.5)
    touch("touchStart", { x = pad.x, y = pad.y, id = 1 }, { x = trigger.x, y = trigger.y, id = 2 })
    page:expect "held <w d space>"
    touch "touchEnd"
    page:expect "held <>"
    assert.equal(390, page:evaluate "document.documentElement.scrollWidth")

    local background = "getComputedStyle(document.body).backgroundColor"
    local light = page:evaluate(background)
    page:devtools("Emulation.setEmulatedMedia", { features = { { name = "prefers-color-scheme", value = "dark" } } })
    assert.are_not.equal(light, page:evaluate(background))
  end)

  it("keeps the account, the downloads and a mod's store, and warns of a server with another key", function()
    local random = assert(io.open("/dev/urandom", "rb"))
    inline.write(scene.folder, { ["mods/m/assets/big"] = random:read(500000) })
    random:close()
    serve {
      client = [[mw.store.set("visits", (mw.store.get "visits" or 0) + 1)
        mw.ui.panel("P", function() return mw.ui.text("visit " .. mw.store.get "visits") end)]],
    }
    page:prepare [[addEventListener("DOMContentLoaded", () =>
      new MutationObserver(() => (window.shown ||= amount.textContent)).observe(amount, { childList: true }))]]
    link = link:match "^[^#]*"
    page:join(link, "Ada")
    page:expect "visit 1"
    assert.matches("^%d+ of %d+ kB$", page:evaluate "shown")
    local account = assert(account_of "Ada")
    process.wait_for("a visit that downloads nothing", function()
      local before = scene:status().datagram_bytes_out
      page:await "performance.now() > 2000" -- for the cache to be saved
      page:join(link, "Ada")
      return scene:status().datagram_bytes_out - before < 100000
    end)
    page:expect "visit [2-9]"
    assert.equal(account, account_of "Ada")

    page:visit "about:blank"
    server:stop()
    scene:serve("--data", "other", "--web", link:match "//([^/]*)")
    page:knock(link, "Ada")
    page:expect "its key is another one.*Ask its operator"
    page:click "Trust the new key"
    page:expect "visit 1"
  end)

  it("reads no other game's store", function()
    serve { client = 'mw.store.set("seen", true)' }
    page:join(link, "Ada")
    page:evaluate [[void (indexedDB.open("moonwire").onsuccess = ({ target }) => {
      const rows = target.result.transaction("rows", "readwrite").objectStore("rows");
      rows.put(new Map(), "0".repeat(64) + "/00").onsuccess = () => (window.isSpoilt = true); // no node would take this
    })]]
    page:await "window.isSpoilt"
    page:join(link, "Ada")
    assert.not_matches("cannot be read", page:evaluate "document.body.innerText")
  end)

  it("exports a key that a terminal can use, and imports a terminal's", function()
    serve { client = "" }
    local ben = scene:join "Ben"
    ben:expect "joined"
    local account = account_of "Ben"
    ben:stop()
    page:join(link, "Ada")
    page:devtools("Page.setDownloadBehavior", { behavior = "allow", downloadPath = scene.folder .. "/Ada" })
    page:click "Settings"
    page:click "Export"
    process.wait_for("the file", function() return pcall(inline.read, scene.folder .. "/Ada/player.key") end)

    local function import(text)
      inline.write(scene.folder, { chosen = text })
      page:act("//*[@id='key-file']", "value", { text = scene.folder .. "/chosen" })
    end
    page:evaluate "(window.confirm = () => true, 0)"
    import "hello"
    page:expect "This is no key file"
    import("\u{FEFF}" .. inline.read(scene.folder .. "/Ben/player.key"):gsub("\n", "\r\n\r\n"))
    page:expect "The key was imported"
    page:click "Close"
    scene:join "Ada"
    page:expect "You are now playing in another tab, or on another device"
    page:join(link, "Ben")
    assert.equal(account, account_of "Ben")
  end)

  it("stays connected in a background tab, and says so there when a second tab takes over", function()
    serve { server = "" }
    page:prepare [[const { setTimeout } = window; // as a browser slows the timers of a tab that has long been hidden
      window.setTimeout = (fn, ms) => setTimeout(fn, document.hidden ? Math.max(ms, 60000) : ms);]]
    page:join(link, "Ada")
    page:evaluate "document.addEventListener('visibilitychange', () => (window.wasHidden ||= document.hidden))"
    local first, second = page:command("GET", "/window"), page:command("POST", "/window/new", { type = "tab" }).handle
    page:command("POST", "/window", { handle = second })
    local uptime = scene:status().uptime_s
    process.wait_for("more than the server's timeout", function() return scene:status().uptime_s > uptime + 12 end)
    assert.same({ 1, 0 }, { scene:status().handshakes, scene:status().leaves })

    page:join(link, "Ada")
    page:command("DELETE", "/window")
    page:command("POST", "/window", { handle = first })
    assert.is_true(page:evaluate "wasHidden")
    page:expect "You are now playing in another tab.*use a private window"
    page:click "Play here"
    page:await_game()
  end)

  it("says why it was refused, and what to do", function()
    serve({ server = "" }, "--password", "sesame")
    page:knock(link:match "^[^#]*", "Ada")
    page:expect "needs a password%.%s*Enter the password"
    page:fill("//*[@id='password']", "sesame" .. ENTER)
    page:await_game()
    scene:ctl("kick", "Ada", "too", "loud")
    page:expect "too loud.*ask whoever runs the server"

    local with_pass = scene:ctl("invite").link
    page:knock(with_pass:sub(1, -4), "Ada")
    page:expect "This link is damaged.*copy all of it"
    page:join(with_pass, "Ada")
    scene:ctl("ban", "127.0.0.1")
    page:expect "banned"
    page:visit(with_pass)
    server:stop()
    page:click "Try again"
    page:expect "The server does not answer.*try again in a moment"
  end)

  it("shows a server's text as text, under a policy that would stop it anyway", function()
    local markup = "<img src=x onerror=alert(1)>"
    serve({
      client = ([[local text = %q
        mw.ui.key("x", text, function() end)
        mw.every(0.2, function() mw.ui.toast(text); mw.ui.chat(text) end)
        mw.ui.panel(text, function()
          return { mw.ui.text(text), mw.ui.gauge { label = text, text = text, value = 0 }, mw.ui.button { text = text },
            mw.ui.input { label = text, value = text, on_submit = print },
            mw.ui.list { { text = text, detail = text, note = text, spans = { { text = text } } } },
            mw.ui.map { width = 1, height = 1, items = { { x = 0, y = 0, label = text } } } }
        end)]]):format(markup),
    }, "--server-name", markup)
    page:join(link, "<b>Ada")
    page:await(("document.body.textContent.split(%q).length > 16"):format(markup))
    assert.equal(1, page:evaluate "document.querySelectorAll('img, b').length")
    scene:ctl("kick", "<b>Ada", markup)
    page:expect "<img src=x"
    assert.same({}, page:errors())
    assert.has_error(function() page:evaluate "(document.body.innerHTML = '<i>')" end)
  end)

  it("stops a runaway script, and goes on", function()
    serve {
      client = [[mw.ui.key("l", "loop", function() while true do pcall(function() while true do end end) end end)
        mw.ui.key("m", "memory", function() local all = {} for n = 1, 1e9 do all[n] = ("x"):rep(1e7) .. n end end)
        mw.ui.key("r", "recursion", function() local function f() return ("x"):gsub(".", f) end f() end)
        mw.ui.key("t", "toast", function() mw.ui.toast "Still here" end)]],
    }
    page:join(link, "Ada")
    page:press "l"
    page:expect "client.lua:1: ran over its time budget"
    page:press "r"
    page:expect "stack overflow"
    page:press("m", "t")
    page:expect "Still here"
    assert.equal(0, scene:status().leaves)
  end)
end)
