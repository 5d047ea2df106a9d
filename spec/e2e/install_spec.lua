local Cluster = require "spec.support.cluster"
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local uv = require "luv"

process.patience_ms = 300000 -- packing and lintian take a minute each on a busy machine

--- In a folder of its own, with no trace of the checkout in its environment, and not as root.
local function use(scene, prefix)
  local function start(...)
    local args = { "-i", "PATH=/usr/bin:/bin", "HOME=" .. scene.folder, prefix .. "/bin/moonwire", ... }
    if uv.getuid() ~= 0 then return scene:spawn("env", args) end
    return scene:spawn("setpriv", { "--reuid=nobody", "--regid=nogroup", "--clear-groups", "env", table.unpack(args) })
  end
  local function run(...)
    local child = start(...)
    assert(child:wait() == 0, child.out .. child.err)
    return child.out
  end
  uv.fs_chmod(scene.folder, tonumber("777", 8))

  local server = start("serve", "--listen", ":0")
  local ada = start("join", server:expect "listening on (%S+)", "--headless", "--name", "Ada")
  ada:expect "Ada joined"
  assert.matches("the specs of chat passed.*reloaded chat: generation 2", run("ctl", "reload", "--test", "chat"))

  run("new", "mods/mine")
  run("ctl", "load", "mine")
  assert(uv.fs_mkdir(scene.folder .. "/mods/chat", 0))
  start("ctl", "reload", "chat"):expect "mods/chat/: Permission denied"
  start("ctl", "backup", "mods/chat/x.db"):expect "cannot write the backup %S+: Permission denied"
  assert(uv.fs_rmdir(scene.folder .. "/mods/chat"))
  assert.equal(0, server:stop())

  local url = "nats://127.0.0.1:" .. Cluster.free_port()
  local without_nats = start("serve", "--listen", ":0", "--fleet", url, "--fleet-name", "a")
  without_nats:expect "out of the fleet"
  assert.equal(0, without_nats:stop())

  inline.write(scene.folder, { ["mods/mine/mod.lua"] = 'return { version = "1.0.0", depends = { chat = "*" } }' })
  assert.matches("[1-9]%d* success%a* / 0 failures / 0 errors", run("test", "mods/mine"))
  run("check", "mods/mine")
  start("serve", "--listen", ":0"):expect "loaded chat.*loaded mine.*listening on"
end

describe("serve, join, ctl, new and test #long", function()
  local scene, build = nil, uv.fs_realpath(process.build)

  before_each(function() scene = process.scene() end)
  after_each(function() scene:close() end)

  local function must(program, ...)
    local child = scene:spawn(program, { ... })
    assert(child:wait() == 0, child.out .. child.err)
    return child.out
  end

  it("work from cmake --install, even once it is moved", function()
    must("cmake", "--install", build, "--prefix", "first")
    assert(os.rename(scene.folder .. "/first", scene.folder .. "/second"))
    use(scene, scene.folder .. "/second")
  end)

  --- cpack runs make, and so takes the lock that keeps the scripts from building in that folder meanwhile.
  local function unpack_package()
    must("flock", build .. "/build.lock", "cpack", "--config", build .. "/CPackConfig.cmake", "-B", scene.folder)
    must("sh", "-c", "dpkg-deb -x moonwire_*.deb root")
  end

  it("include the page for browsers in the Debian package, which passes lintian #web", function()
    unpack_package()
    must("sh", "-c", "lintian --allow-root --fail-on error,warning moonwire_*.deb")
    assert.matches("libusrsctp", must("sh", "-c", "dpkg-deb -f moonwire_*.deb Depends"))
    local server = scene:spawn("root/usr/bin/moonwire", { "serve", "--listen", ":0", "--web", "127.0.0.1:0" })
    assert.matches("<title>Moonwire", must("curl", "-s", "--noproxy", "*", server:expect "browser at (%S+)"))
  end)

  it("work from the Debian package, whose config file is sound and whose completion completes", function()
    unpack_package()
    use(scene, scene.folder .. "/root/usr")
    assert.matches(
      "\nRestrictAddressFamilies=[^\n]*AF_INET6",
      inline.read(scene.folder .. "/root/usr/lib/systemd/system/moonwire.service")
    )
    scene:ctl("--config", "root/etc/moonwire/server.lua", "--data", "data", "status")

    local script = [[. root/usr/share/bash-completion/completions/moonwire
      try() { COMP_WORDS=("$0" "$@"); COMP_CWORD=$#; COMPREPLY=(); _moonwire "$0" "${!#}" ""; echo "${COMPREPLY[*]}"; }
      try se; try res; try join --no-r; try ctl --data data reload m]]
    assert.equal("serve\nrestore-backup\n--no-reconnect\nmine\n", must("bash", "-c", script, process.binary))
  end)
end)
