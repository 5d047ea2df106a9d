// The reference server. Usage: node server.js requests|all|some ENTITIES
import { Room, Server } from "@colyseus/core";
import { Encoder, StateView, schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";

const [mode, count] = [process.argv[2], Number(process.argv[3])];
const GROUPS = 10;
Encoder.BUFFER_SIZE = 1024 * 1024;

const Thing = schema({ x: t.float32(), y: t.float32(), z: t.float32(), yaw: t.float32() }, "Thing");
const State = schema({ things: mode === "some" ? t.array(Thing).view() : t.array(Thing) }, "State");
const totals = { requests: 0, ticks: 0 };
const sockets = [];
const step = () => Math.random() * 2 - 1;
const gap = () => 1 + Math.floor(Math.log(1 - Math.random()) / Math.log(0.9)); // each moves with a chance of 0.1
const clamp = (value, most) => Math.max(-most, Math.min(most, value));

class World extends Room {
  onCreate() {
    this.onMessage("echo", (client, { a, b, c }) => {
      totals.requests++;
      client.send("echo", { a: a + 1, b, c });
    });
    if (mode === "requests") return;
    this.state = new State();
    this.things = Array.from({ length: count }, () =>
      Object.assign(new Thing(), { x: step() * 4096, y: step() * 4096, z: 0, yaw: 0 }),
    );
    this.state.things.push(...this.things);
    this.setTimestep(() => this.tick(), 50);
    this.patchRate = null; // one patch for each step of the simulation, as in Moonwire
  }

  tick() {
    for (let i = gap() - 1; i < count; i += gap()) {
      const thing = this.things[i];
      thing.x = clamp(thing.x + step(), 4096);
      thing.y = clamp(thing.y + step(), 4096);
      thing.z = clamp(thing.z + step(), 4096);
      thing.yaw = clamp(thing.yaw + step(), 180);
    }
    this.broadcastPatch();
    totals.ticks++;
  }

  onJoin(client) {
    sockets.push(client.ref._socket);
    if (mode !== "some") return;
    client.view = new StateView();
    this.things.forEach((thing, i) => i % GROUPS === sockets.length % GROUPS && client.view.add(thing));
  }
}

const transport = new WebSocketTransport();
const server = new Server({ transport, greet: false, gracefullyShutdown: false });
server.define("world", World);
await server.listen(0, "127.0.0.1");
console.log(`listening on 127.0.0.1:${transport.server.address().port}`);
process.stdin.on("data", () =>
  console.log(JSON.stringify({ ...totals, bytes_out: sockets.reduce((sum, socket) => sum + socket.bytesWritten, 0) })),
);
