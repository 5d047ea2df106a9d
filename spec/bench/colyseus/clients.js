// The reference's load. Usage: node clients.js ADDRESS requests|all|some CLIENTS
import { Client } from "@colyseus/sdk";

const [address, mode, count] = [process.argv[2], process.argv[3], Number(process.argv[4])];
const IN_FLIGHT = 16;
const totals = { answers: 0, patches: 0 };
const rooms = [];

for (let i = 0; i < count; i++) rooms.push(await new Client(`ws://${address}`).joinOrCreate("world"));
for (const room of rooms) {
  if (mode === "requests") {
    const ask = () => room.send("echo", { a: totals.answers, b: 0.5, c: "hello" });
    room.onMessage("echo", () => {
      totals.answers++;
      ask();
    });
    for (let i = 0; i < IN_FLIGHT; i++) ask();
  } else {
    room.onStateChange(() => totals.patches++);
  }
}
console.log(`all ${count} have joined`);
process.stdin.on("data", () => console.log(JSON.stringify({ ...totals, seen: rooms.at(-1).state?.things?.length })));
