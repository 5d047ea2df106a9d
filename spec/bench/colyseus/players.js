// The load of matches.js. Usage: node players.js ADDRESS PLAYERS
// A line on standard input is answered with the counts so far. "move" starts the inputs, and "rest" stops them.
import { Client } from "@colyseus/sdk";

const [address, count] = [process.argv[2], Number(process.argv[3])];
const [TICK_MS, MOST_TICKS_OWED, TURN_PER_TICK, STEP] = [50, 20, 0.02, 0.25];
const [SEATS, WATCHED_ROOMS] = [4, 10];
const totals = { moves_seen: 0, patches: 0 };
const players = [];

for (let i = 0; i < count; i++) {
  const room = await new Client(`ws://${address}`).joinOrCreate("match");
  const places = new Map();
  // A patch may hold two of a pawn's moves, or none, so they are counted by the way that it has come.
  room.onStateChange((state) => {
    totals.patches++;
    state.pawns.forEach(({ x, y }, id) => {
      const last = places.get(id) ?? { x, y };
      if (id !== room.sessionId) totals.moves_seen += Math.round(Math.hypot(x - last.x, y - last.y) / STEP);
      places.set(id, { x, y });
    });
  });
  players.push({ room, places, input: room.input() });
}

// One core cannot decode the patches of a thousand clients, so most only count theirs.
const watching = players.slice(0, WATCHED_ROOMS * SEATS);
for (const { room } of players.slice(watching.length)) room.connection.transport.ws.onmessage = () => totals.patches++;
console.log(`all ${count} have joined`);

// As in crowd.c, a pawn goes round in a circle, and ticks that were missed are made up.
let [isMoving, ticks, due] = [false, 0, performance.now()];
function tick() {
  ticks++;
  for (let i = 0; isMoving && i < count; i++) {
    const { input } = players[i];
    input.data.x = Math.cos(i + ticks * TURN_PER_TICK);
    input.data.y = Math.sin(i + ticks * TURN_PER_TICK);
    input.send();
  }
  due = Math.max(due + TICK_MS, performance.now() - MOST_TICKS_OWED * TICK_MS);
  setTimeout(tick, Math.max(0, due - performance.now()));
}
tick();

process.stdin.on("data", (line) => {
  isMoving = String(line).startsWith("move") || (isMoving && !String(line).startsWith("rest"));
  const share = watching.length / count;
  const seen = watching.reduce((sum, { places }) => sum + places.size, 0) / share;
  console.log(JSON.stringify({ ...totals, moves_seen: totals.moves_seen / share, seen: Math.round(seen) }));
});
