/** The cases of spec/e2e/javascript_spec.lua: `node cases.js CASE LINK`. */
import assert from "node:assert/strict";
import { Entity, MoonwireError, Player, Storage, join } from "moonwire";

const [name, link] = process.argv.slice(2);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const next = (client, type) => new Promise((resolve) => client.on(type, resolve));
const start = (options, to = link) => join(to, { name, budget: 10000, ...options });

async function until(isDone) {
  while (!isDone()) await sleep(5);
}

async function enter(options) {
  const client = await start(options);
  await client.ready();
  return { client, pawn: client.find("Pawn", name), me: client.players().find(({ me }) => me).player };
}

/** Lists the events of these types as they come. */
function record(client, ...types) {
  const events = [];
  for (const type of types) client.on(type, (event) => events.push(event));
  return events;
}

/** Fails if something is still keeping the process alive in a while. */
function expectExit() {
  setTimeout(() => assert.fail(`still waiting for ${process.getActiveResourcesInfo()}`), 8000).unref();
}

const cases = {
  async leaving() {
    (await enter()).client.leave();
    expectExit();
  },

  async messages() {
    const { client, pawn } = await enter();
    assert.deepEqual(await client.ask("halve", { number: 8 }), { reply: { half: 4 } });
    assert.deepEqual(await client.ask("m.halve", { number: 7 }), { denial: { reason: "odd", text: "That is odd." } });
    assert.deepEqual(await client.ask("m.ping"), { reply: true });
    assert.deepEqual(await client.ask("blank"), { reply: {} });
    assert.throws(() => client.ask("ping"), /both .* declare "ping"/);
    assert.throws(() => client.ask("halve", { number: 101 }), MoonwireError);

    for (const isDown of [true, false]) {
      assert.deepEqual(await client.hold("horn", { pawn }, isDown), { reply: true });
      assert.equal(client.read(pawn).honking, isDown);
    }
    client.post("feel", { pawn, mood: "angry" });
    await until(() => client.read(pawn).mood === "angry");
    client.post("shout");
    assert.equal((await next(client, "denied")).denial.reason, "forbidden");

    client.on("update", () => client.post("feel", { pawn, mood: "calm" })); // which must not starve the event loop
    await until(() => client.read(pawn).mood === "calm");
    client.leave();
    assert.equal((await next(client, "closed")).reason, "quit");
    assert.equal((await client.ask("m.ping")).denial.reason, "offline");
    await client.ready();
  },

  async steering() {
    const { client, pawn } = await enter({ lag: 100 });
    assert.throws(() => client.steer("wakl", () => {}), /"wakl"/);
    const seen = [];
    const stop = client.steer("walk", () => {
      seen.push(client.read(pawn).at.x);
      return seen.length <= 5 ? { pawn, step: 1 } : void stop();
    });
    await until(() => seen.length > 5);
    assert.deepEqual(seen.slice(0, 6), [0, 1, 2, 3, 4, 5]); // each step shows before the next is sent
    await client.ask("m.ping");
    await until(() => client.smooth(pawn, "at").x === 5);
    assert.deepEqual([client.read(pawn).at, client.screen().corrections], [{ x: 5, y: 0 }, 0]);
    assert.throws(() => client.smooth(pawn, "mood"), /needs a number or a vector/);
    client.leave();
  },

  async entities() {
    const client = await start();
    const events = record(client, "ready", "spawn", "change", "despawn");
    const log = record(client, "log");
    for (const type of ["m.Twin", "Box", "Nothing"]) client.watch(type);
    await client.ready();
    assert.ok(log.some(({ text }) => /cannot watch.*"Nothing"/.test(text)));
    const [pawn, twin] = [client.find("Pawn", name), client.find("m.Twin", 7)];
    const who = client.read(pawn).owner;
    assert.ok(pawn instanceof Entity && who instanceof Player);
    assert.deepEqual(events.splice(0).slice(1), [{ type: "spawn", entity: twin, of: "m.Twin", key: 7, fields: {} }]);
    assert.ok(client.entities("m.Pawn").includes(pawn));
    assert.deepEqual(client.read(pawn), { at: { x: 0, y: 0 }, honking: false, mood: "calm", mine: true, owner: who });
    assert.deepEqual([client.read(twin), client.find("Pawn", "nobody")], [{}, undefined]);

    const { box } = (await client.ask("pack", { who, pawn })).reply;
    await client.ask("remove", { box });
    assert.deepEqual(
      events.splice(0).map(({ type, entity }) => [type, entity]),
      [
        ["spawn", box],
        ["despawn", box],
      ],
    );
    assert.deepEqual([client.read(box), client.smooth(box, "flat")], [undefined, undefined]);
    client.watch("Pawn");
    await client.hold("horn", { pawn }, true);
    assert.deepEqual(events.findLast(({ entity }) => entity === pawn).changed, ["honking"]);
    assert.throws(() => client.watch("Nothing"), MoonwireError);
    client.leave();
  },

  async values() {
    const { client, pawn, me: who } = await enter();
    const full = {
      ...{ flag: true, small: 9, wide: -(2n ** 63n), real: 0.1, stepped: 0.3, text: "\ufeffä\0🌙", mood: "angry" },
      ...{ flat: { x: 1.5, y: -2 }, deep: { x: 1, y: 2, z: 3 }, blob: Uint8Array.of(255, 0), maybe: 0 },
      ...{ who, pawn, any: pawn, pawns: [pawn, pawn], mark: { at: { x: 1, y: 2 } } },
      loads: [{ kind: "ore", tons: 80, for_pawn: pawn }],
      data: { list: [1, 2.5, "x", false, [pawn, who]], wide: 2n ** 53n, blob: Uint8Array.of(128) },
    };
    const { reply } = await client.ask("pack", full);
    assert.equal(reply.seen, "-9223372036854775808 10 2 values");
    assert.deepEqual(client.read(reply.box), { ...full, owner: who, parent: pawn });

    const sparse = { who, pawn, maybe: null, wide: 5n, blob: Uint8Array.of(65), loads: [{}] };
    assert.deepEqual(client.read((await client.ask("pack", sparse)).reply.box), {
      ...{
        flag: false,
        small: 3,
        wide: 5,
        real: 0,
        stepped: 0,
        text: "",
        blob: "A",
        mood: "calm",
        pawns: [],
        mark: [],
      },
      ...{ flat: { x: 0, y: 0 }, deep: { x: 0, y: 0, z: 0 }, loads: [{ kind: "coal", tons: 7 }] },
      ...{ who, pawn, owner: who, parent: pawn },
    });
    for (const data of [full, Number.MAX_SAFE_INTEGER, 2 ** 60, 2n ** 63n - 1n, "", false, []]) {
      assert.deepEqual((await client.ask("echo", { data })).reply.data, data);
    }

    const circle = {};
    circle.circle = circle;
    const refuse = (data, message) => assert.throws(() => client.ask("echo", { data }), message);
    refuse(2n ** 63n, /over 64 bits/);
    refuse(new Map([[1, 2]]), /a Map cannot/);
    refuse(new Float32Array(1), /a Float32Array cannot/);
    refuse(() => {}, /a Function cannot/);
    refuse(Object.assign([], { 1: "after a hole" }), MoonwireError);
    refuse(circle, /at most 32 deep/);
    client.leave();
  },

  async functions() {
    let reported;
    const functions = {
      report: (...args) => void (reported = args),
      list: (first, second, third) => [first, second === undefined, third],
      mood: (pawn) => client.read(pawn).mood,
      fail: () => assert.fail("no luck"),
      send: () => client.post("shout"),
      quit: () => client.leave(),
    };
    const { client, pawn, me } = await enter({ functions });
    const call = (name, first, third) => (client.emit("call", { name, first, third }), reported);
    assert.deepEqual(call("list", pawn, { x: 1 }), [true, [pawn, true, { x: 1 }]]);
    assert.match(call("fail")[1], /mw.game.fail failed: .*no luck/);
    assert.match(call("send")[1], /may only read/);
    assert.deepEqual(call("mood", pawn), [true, "calm"]);
    client.emit("tables");
    assert.deepEqual(reported, [{ 1: "a", b: true }, { 5: 1.5 }, [], me]);
    assert.equal(call("quit")[0], true);
    assert.equal((await next(client, "closed")).reason, "quit");
  },

  async refusals() {
    await assert.rejects(start({}, "127.0.0.1:1"), /joins by a link/);
    await assert.rejects(start({ secret: "short" }), MoonwireError);
    const refusal = async (options) => (await (await start(options)).ready().then(assert.fail, (error) => error)).cause;
    assert.equal((await refusal({ password: "wrong" })).reason, "password");

    const late = await start();
    const closed = await next(late, "closed");
    await assert.rejects(late.ready(), { message: closed.text, cause: closed });

    const hasty = await start({ password: "sesame" });
    hasty.leave();
    await assert.rejects(hasty.ready(), ({ cause }) => cause.reason === "quit");
  },

  /** The spec stops the server at the first line that this prints, and starts it again at the second. */
  async restart() {
    const { client } = await enter({ storage: new Storage() });
    const [quitter, once] = [await enter({ name: "quitter" }), await enter({ name: "once", reconnect: false })];
    const ends = [quitter, once].map(({ client }) => next(client, "closed"));
    quitter.client.on("reconnecting", () => quitter.client.leave());
    client.watch("Pawn");
    console.log("playing");
    assert.equal((await next(client, "reconnecting")).reason, "stopped");
    assert.deepEqual(
      (await Promise.all(ends)).map(({ reason }) => reason),
      ["quit", "stopped"],
    );
    assert.equal((await client.ask("m.ping")).denial.reason, "offline");
    assert.ok(client.find("Pawn", name));

    const seen = [];
    client.on("ready", () => seen.push("ready"));
    client.on("spawn", ({ entity, key }) => seen.push(key, client.find("Pawn", key) === entity));
    console.log("lost");
    await next(client, "ready");
    assert.deepEqual(await client.ask("m.ping"), { reply: true });
    assert.deepEqual(seen, ["ready", name, true]);
    client.leave();
  },

  /** A WebSocket closes with its server, so no reset can arrive here. This asks the package's rules directly. */
  async reset() {
    const { Backoff } = await import("./node_modules/moonwire/reconnect.js");
    const backoff = new Backoff();
    assert.equal(backoff.next("reset"), 0);
    assert.ok(backoff.next("reset") > 0);
    assert.ok(new Backoff().next("timeout") > 0);
  },

  /** The spec kills the host. The client calls the standby before that has noticed, and so must call again. */
  async standby() {
    const client = await start();
    await Promise.all([client.ready(), next(client, "standby")]);
    console.log("playing");
    await next(client, "migrated");
    assert.deepEqual(await client.ask("m.ping"), { reply: true });
    client.leave();
  },
};

await cases[name]();
console.log("passed");
