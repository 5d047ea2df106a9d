// The reference server of the row `rooms`. Usage: node matches.js
import { Room, Server } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { WebSocketTransport } from "@colyseus/ws-transport";

const [HZ, SEATS, SPEED, EDGE] = [20, 4, 5, 100];

// The fewest bits that are as fine as Moonwire's steps of 0.01.
const place = () => t.quantized({ min: -EDGE, max: EDGE, bits: 16 });
const direction = () => t.quantized({ min: -1, max: 1, bits: 8 });
const Pawn = schema({ x: place(), y: place() }, "Pawn");
const State = schema({ pawns: t.map(Pawn) }, "State");
const Move = schema({ x: direction(), y: direction() }, "Move");

const totals = { ran: 0 };
const sockets = [];

class Match extends Room {
  maxClients = SEATS;
  state = new State();
  inputs = this.defineInput(Move);

  onCreate() {
    this.setFixedTimestep((step) => this.step(step.dt), HZ);
    this.patchRate = null; // one patch for each step, and no second timer
  }

  step(dt) {
    this.state.pawns.forEach((pawn, id) => {
      for (const move of this.inputs.get(id)) {
        pawn.x += move.x * SPEED * dt;
        pawn.y += move.y * SPEED * dt;
        totals.ran++;
      }
    });
    this.broadcastPatch();
  }

  onJoin(client) {
    sockets.push(client.ref._socket);
    this.state.pawns.set(client.sessionId, new Pawn({ x: 0, y: 0 }));
  }
}

const transport = new WebSocketTransport();
const server = new Server({ transport, greet: false, gracefullyShutdown: false });
server.define("match", Match);
await server.listen(0, "127.0.0.1");
console.log(`listening on 127.0.0.1:${transport.server.address().port}`);
process.stdin.on("data", () =>
  console.log(JSON.stringify({ ...totals, bytes_out: sockets.reduce((sum, socket) => sum + socket.bytesWritten, 0) })),
);
