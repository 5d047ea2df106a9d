// The load of matches.js. Usage: node players.js ADDRESS PLAYERS
// A line on standard input is answered with the counts so far. "move" starts the inputs, and "rest" stops them.
import { Client } from "@colyseus/sdk";

const [address, count] = [process.argv[2], Number(process.argv[3])];
const [TICK_MS, MOST_TICKS_OWED, TURN_PER_TICK] = [50, 20, 0.02];
const totals = { moves_seen: 0 };
const players = [];

for (let i = 0; i < count; i++) {
  const room = await new Client(`ws://${address}`).joinOrCreate("match");
  const places = new Map();
  room.onStateChange((state) =>
    state.pawns.forEach((pawn, id) => {
      const place = pawn.x * 1e6 + pawn.y;
      if (id !== room.sessionId && places.get(id) !== place) totals.moves_seen++;
      places.set(id, place);
    }));
  players.push({ places, input: room.input() });
}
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
  console.log(JSON.stringify({ ...totals, seen: players.reduce((sum, { places }) => sum + places.size, 0) }));
});
