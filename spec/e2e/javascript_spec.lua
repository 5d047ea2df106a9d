--- The npm package that `scripts/web pack` has made, as a game outside the checkout uses it.
local inline = require "spec.support.inline"
local process = require "spec.support.process"
local uv = require "luv"

local root = uv.cwd()

local PRELUDE = [[
import { join } from "moonwire"; import type { Schema } from "./schema.js";
const client = await join<Schema>("link"), pawn = client.entities("Pawn")[0]!, box = client.entities("Box")[0]!;
]]

--- Each line that must not check, and a part of what TypeScript says of it.
local MISTAKES = {
  { 'client.ask("halve", { numbre: 2 })', "'numbre' does not exist" },
  { "client.read(pawn)?.honkign", "'honkign' does not exist" },
  { "client.read(pawn)?.secret", "'secret' does not exist" },
  { 'client.hold("horn", { pawn: box }, true)', [['"Box"' is not assignable to type '"Pawn"']] },
  { 'client.post("feel", { pawn, mood: "glad" })', [['"glad"' is not assignable]] },
  { 'client.post("feel")', "Expected 2 arguments" },
  { 'client.ask("claim", {})', "'claim' is missing" },
  { 'client.ask("m.ping", { extra: 1 })', "not assignable to type 'never'" },
  { 'client.ask("ping")', [['"ping"' is not assignable]] },
  { 'client.ask("feel", { pawn })', [['"feel"' is not assignable]] },
  { 'client.entities("Twin")', [['"Twin"' is not assignable]] },
  { 'client.smooth(pawn, "mood")', [['"mood"' is not assignable]] },
  { "client.read(box)!.pawn.id", "possibly 'undefined'" },
  { "client.read(box)!.wide + 1", "'number | bigint'" },
}

local TSC_FLAGS = [[--noEmit --strict --exactOptionalPropertyTypes --noUncheckedIndexedAccess --noUnusedLocals
  --allowJs --checkJs --skipDefaultLibCheck --target es2023 --module nodenext]]

describe("the JavaScript client #web", function()
  local scene, link

  local function succeed(child) assert(child:wait() == 0, child.out .. child.err) end

  local function serve(data, ...)
    local server = scene:serve("m", "--data", data, "--web", "127.0.0.1:0", ...)
    return server, server:expect "browser at (%S+)"
  end

  local function start_case(name, to)
    return scene:spawn("node", { "--experimental-websocket", "cases.js", name, to or link })
  end

  local function passes(child)
    child:expect "passed\n"
    child:stop()
  end

  setup(function()
    scene = process.scene()
    local version = inline.read("core/include/moonwire.h"):match 'define MW_VERSION "(.-)"'
    local package = ("%s/build/web/moonwire-%s.tgz"):format(root, version)
    assert(uv.fs_stat(package), "run scripts/web pack first")
    succeed(scene:spawn("cp", { "-r", root .. "/spec/support/javascript/.", root .. "/docs/examples/canvas", "." }))
    inline.write(scene.folder, { ["package.json"] = '{ "type": "module" }' })
    succeed(scene:spawn("npm", { "install", "--offline", "--no-audit", "--no-fund", "--cache", "cache", package }))
    link = select(2, serve "data")
  end)
  teardown(function() scene:close() end)

  it("lets the process end after leaving", function() succeed(start_case "leaving") end)

  it("asks, holds and posts", function() passes(start_case "messages") end)

  it("steers with prediction", function() passes(start_case "steering") end)

  it("watches, finds and reads entities", function() passes(start_case "entities") end)

  it("sends and receives every kind of value, and refuses what is none", function() passes(start_case "values") end)

  it("offers functions and emits events to a mod", function() passes(start_case "functions") end)

  it("says through ready() why a player is turned away", function()
    local server, guarded = serve("guarded", "--password", "sesame")
    passes(start_case("refusals", guarded))
    server:stop()
  end)

  it("reconnects after a restart, unless the player has left meanwhile", function()
    local server, first = serve "restarted"
    local player = start_case("restart", first)
    player:expect "playing"
    server:stop()
    player:expect "lost"
    server = serve("restarted", "--web", first:match "//([^/]+)")
    passes(player)
    server:stop()
  end)

  it("tries again at once after a reset, but waits if it has been trying", function() passes(start_case "reset") end)

  it("follows the game to its standby with no frames to drive it", function()
    local host, first = serve "host"
    local standby = scene:start(
      "serve",
      "--data",
      "standby",
      "--standby-for",
      scene.address,
      "--listen",
      "127.0.0.1:0",
      "--web",
      "127.0.0.1:0"
    )
    scene:ctl("--data", "host", "standby", standby:expect "ctl standby (%x+)")
    local player = start_case("standby", first)
    player:expect "playing"
    host:stop "sigkill"
    passes(player)
    standby:stop()
  end)

  it("has types that accept a right program and the example, and find each mistake", function()
    succeed(scene:start("types", "mods/m", "--typescript", "schema.ts"))
    succeed(scene:start("types", root .. "/mods", "--typescript", "canvas/schema.d.ts"))
    local wrong, arguments = PRELUDE, { "right.ts", "wrong.ts", "canvas/game.js" }
    for _, mistake in ipairs(MISTAKES) do
      wrong = wrong .. mistake[1] .. ";\n"
    end
    inline.write(scene.folder, { ["wrong.ts"] = wrong })
    for flag in TSC_FLAGS:gmatch "%S+" do
      arguments[#arguments + 1] = flag
    end
    local tsc = scene:spawn(root .. "/build/javascript/node_modules/.bin/tsc", arguments)
    tsc:wait()
    local said = {}
    for report in tsc.out:gsub("\n +", " "):gmatch "[^\n]+" do
      local number = tonumber(report:match "^wrong%.ts%((%d+)") or error(tsc.out)
      said[number - 2] = report
    end
    for index, mistake in ipairs(MISTAKES) do
      assert.matches(mistake[2], said[index] or mistake[1] .. " checks", 1, true)
    end
    assert.is_nil(said[0] or said[-1])
  end)

  it("gets no types from a folder in which a schema is wrong", function()
    inline.write(scene.folder .. "/broken", {
      ["a/mod.lua"] = 'return { version = "1.0.0" }',
      ["b/mod.lua"] = 'return { version = "1.0.0" }',
      ["b/schema.mw"] = "entity E { x: itn }",
    })
    local refused = scene:run("types", "broken", "--typescript", "broken.ts")
    assert.matches('broken/b/schema.mw:1:15: unknown type "itn"', refused.err, 1, true)
    assert.same({ 1 }, { refused.code, (uv.fs_stat(scene.folder .. "/broken.ts")) })
  end)
end)
