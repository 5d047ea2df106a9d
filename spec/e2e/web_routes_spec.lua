--- How a browser reaches a game: through a relay or a reverse proxy, after a restart, and when the game moves.
require "moonwire.core" -- which brings moonwire.crypto
local Cluster = require "spec.support.cluster"
local Page = require "spec.support.page"
local inline = require "spec.support.inline"
local invite = require "moonwire.shared.invite"
local process = require "spec.support.process"
local uv = require "luv"

local SHOP = {
  schema = "request buy by anyone -> { gold: int }",
  server = [[mw.handle("buy", function(player)
      mw.store.set(player.account, (mw.store.get(player.account) or 0) + 1)
      return { gold = mw.store.get(player.account) }
    end)]],
  client = [[mw.command("/buy", {}, function() mw.ui.chat("gold " .. mw.ask("buy").gold .. ".") end)
    mw.command("/count", {}, function()
      mw.store.set("count", (mw.store.get "count" or 0) + 1)
      mw.ui.chat("count " .. mw.store.get "count" .. ".")
    end)]],
}

describe("a browser #web", function()
  local page, scene, gold, count

  lazy_setup(function() page = Page.open("webrtc", "--ignore-certificate-errors") end)
  lazy_teardown(function() page:close() end)
  before_each(function()
    scene, gold, count = process.scene(), 0, 0
    scene:write_mod("m", SHOP)
  end)
  after_each(function()
    page:leave()
    scene:close()
  end)

  --- Adds one to what the server keeps for the player, and to what the browser keeps for the game.
  local function buy()
    gold, count = gold + 1, count + 1
    page:say "/count"
    page:expect(("count %d%%."):format(count))
    page:say "/buy"
    page:expect(("gold %d%%."):format(gold))
  end

  it("reconnects by itself to a server that was killed", function()
    local server, link = Page.serve(scene)
    page:join(link, "Ada")
    buy()
    server:stop "sigkill"
    page:expect "Reconnecting"
    scene:serve("--listen", scene.address, "--web", link:match "//([^/]*)")
    page:expect "Reconnected"
    buy()
  end)

  it("follows a dedicated server to its standby", function()
    local first, link = Page.serve(scene)
    page:join(link, "Ada")
    buy()
    local standby =
      scene:start("serve", "--data=second", "--standby-for", scene.address, "--listen=127.0.0.1:0", "--web=127.0.0.1:0")
    scene:ctl("standby", standby:expect "ctl standby (%x+)")
    page:expect "is the standby"
    scene:ctl "handover"
    assert.equal(0, first:wait())
    page:expect "The game has moved"
    buy()
    page:await_game()
  end)

  it("follows a move to another server of a fleet", function()
    scene:write_mod("m", {
      server = [[mw.command("/visit <server>", function(who, to) mw.fleet.move(who, to.server, { coins = 7 }) end)
        mw.fleet.on_stay(print)
        mw.fleet.on_arrive(function(player, purse) mw.store.set(player.account, purse.coins) end)
        ]] .. SHOP.server,
    })
    local cluster = Cluster.start(scene, 1)
    local link = cluster:serve("north", "--web=127.0.0.1:0"):expect "browser at (%S+)"
    cluster:serve("south", "--web=127.0.0.1:0")
    process.wait_for("both", function() return #cluster:ctl("north", "fleet", "status").servers == 2 end)
    page:join(link, "Ada")
    page:say "/visit south"
    page:expect "You are now on south"
    gold = 7
    buy()
  end)

  it("joins a host through a relay's page, and follows the game to a friend when the host is killed", function()
    local relay = scene:start("relay", "--listen", "127.0.0.1:0", "--web", "127.0.0.1:0")
    local address = relay:expect "listening on ([%d.:]+)"
    local ada =
      scene:start("host", "--headless", "--name=Ada", "--password=sesame", "--listen=127.0.0.1:0", "--relay", address)
    ada:expect "the relay has a page for browsers"
    assert.is_nil(scene:ctl("invite").link)
    assert.not_matches("http://", ada.out .. ada.err)
    local link = scene:ctl("invite", "--link").link
    page:knock(link:match "^[^#]*", "Cy")
    page:expect "This link is incomplete"
    local absent = assert(invite.read(link))
    absent.key = absent.key:reverse()
    page:knock(invite.write_link(absent), "Cy")
    page:expect "The host's game is not running"
    page:join(link, "Cy")
    buy()
    assert.matches("Cy joined from 127.0.0.1", ada.out .. ada.err)

    scene:start("join", link, "--headless", "--name=Ben", "--home=Ben", "--standby")
    ada:expect "Ben offers to be the standby"
    ada:type "/ctl standby Ben"
    page:expect "Ben is the standby"
    ada:stop "sigkill"
    page:expect "Ben is the host now"
    buy()
    assert.are_not.equal(link, page:evaluate "location.href")
    page:join(page:evaluate "location.href", "Cy")
    buy()
  end)

  describe("behind nginx", function()
    local port

    --- Runs the guide's own configuration. nginx has 127.0.0.9 for its address towards the server.
    local function start_nginx(web_port)
      local site = inline.read("docs/guide/browsers.md"):match "```nginx\n(.-)```"
      site = site:gsub("listen 443", "listen 127.0.0.1:" .. port):gsub("/etc/%S*/(%w+%.pem)", "%1")
      site = site:gsub("127.0.0.1:8080/;", ("127.0.0.1:%d/; proxy_bind 127.0.0.9;"):format(web_port))
      local folders = ("client_body proxy fastcgi uwsgi scgi "):gsub("(%S+) ", "%1_temp_path %1; ")
      local config = "daemon off; master_process off; pid pid; events {} http { access_log off; %s %s }"
      inline.write(scene.folder, { ["nginx.conf"] = config:format(folders, site) })
      local request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost"
      assert.equal(
        0,
        scene:spawn("sh", { "-c", "openssl " .. request .. " -keyout privkey.pem -out fullchain.pem" }):wait()
      )
      local nginx = scene:spawn("nginx", { "-p", scene.folder, "-c", "nginx.conf", "-e", "stderr" })
      process.wait_for(
        function() return "nginx: " .. nginx.err end,
        function() return uv.fs_stat(scene.folder .. "/pid") end
      )
    end

    local function serve(...)
      port = Cluster.free_port()
      local web_port, url = Cluster.free_port(), ("https://127.0.0.1:%d/game/"):format(port)
      local server = scene:serve("--web", "127.0.0.1:" .. web_port, "--web-url", url, ...)
      start_nginx(web_port)
      return server, server:expect "browser at (https:%S+)"
    end

    it("plays over HTTPS under its own address, which a ban meets", function()
      local server, link = serve("--web-proxy", "127.0.0.9")
      page:join(link, "Ada")
      buy()
      server:expect "Ada joined from 127.0.0.1:"
      scene:ctl("ban", "127.0.0.9")
      buy()
      scene:ctl("ban", "127.0.0.1")
      page:expect "banned"
    end)

    it("has the proxy's address if the server was not told of that, and the server says so", function()
      local server, link = serve()
      page:join(link, "Ada")
      server:expect "Ada joined from 127.0.0.9:"
      server:expect "If it came through your proxy, add %-%-web%-proxy"
    end)
  end)
end)
