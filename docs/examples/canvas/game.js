/** Plays mods/arena on a canvas. docs/reference/javascript.md says how to run it, and how to write schema.ts. */
import { join } from "moonwire";

/** @import { Client, Entity } from "moonwire" */
/** @import { Schema } from "./schema.js" */
/** @typedef {{x: number, y: number}} Point */

// These are as in the mod's shared/level.lua and shared/rules.lua. A wall is its left, top, width and height.
const [WIDTH, HEIGHT, ROCKET_SPEED] = [46, 30, 22];
/** @type {[number, number, number, number][]} */
const WALLS = [
  [21, 13, 4, 4],
  [8, 6, 10, 2],
  [28, 22, 10, 2],
  [34, 6, 2, 9],
  [10, 15, 2, 9],
];

const [MINE, THEIRS, FIRE, HEALTH, WALL] = ["#4fe3ff", "#ff5c8a", "#ffd166", "#5cf2a5", "#4a62b8"];
const HELP = "W A S D walk, a click fires, Space launches a rocket";

const form = /** @type {HTMLFormElement} */ (document.querySelector("form"));
const scores = /** @type {HTMLElement} */ (document.querySelector("ol"));
const status = /** @type {HTMLElement} */ (document.querySelector("p"));
const canvas = /** @type {HTMLCanvasElement} */ (document.querySelector("canvas"));
const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));

// The controls

/** @type {Set<string>} the codes of the keys that are down, and "Pointer" */
const held = new Set();
const aim = { x: WIDTH / 2, y: HEIGHT / 2 };

addEventListener("keydown", ({ code }) => held.add(code));
addEventListener("keyup", ({ code }) => held.delete(code));
addEventListener("blur", () => held.clear());
addEventListener("pointerup", () => held.delete("Pointer"));
canvas.addEventListener("pointerdown", () => held.add("Pointer"));
canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
  aim.x = (offsetX / canvas.clientWidth) * WIDTH;
  aim.y = (offsetY / canvas.clientHeight) * HEIGHT;
});

/** @param {Client<Schema>} client */
function findMine(client) {
  const me = client.players().find(({ me }) => me)?.player;
  return me && client.entities("Fighter").find((fighter) => client.read(fighter)?.owner === me);
}

/**
 * Both inputs are predicted, so the mod's own rules move the fighter before the server has answered.
 * @param {Client<Schema>} client
 */
function control(client) {
  client.steer("arena.move", () => {
    const fighter = findMine(client);
    const at = fighter && client.read(fighter)?.at;
    if (!at) return undefined;
    const dir = { x: +held.has("KeyD") - +held.has("KeyA"), y: +held.has("KeyS") - +held.has("KeyW") };
    return { fighter, dir, heading: ((Math.atan2(aim.y - at.y, aim.x - at.x) * 180) / Math.PI + 360) % 360 };
  });
  client.steer("arena.fire", () => {
    const fighter = (held.has("Space") || held.has("Pointer")) && findMine(client);
    return fighter ? { fighter, weapon: held.has("Space") ? "rocket" : "beam" } : undefined;
  });
}

// Drawing, in the level's units

/** @type {(from: Point, heading: number, distance: number) => Point} */
const ahead = ({ x, y }, heading, distance) => ({
  x: x + Math.cos((heading * Math.PI) / 180) * distance,
  y: y + Math.sin((heading * Math.PI) / 180) * distance,
});

/** @type {(colour: string, width: number, trace: () => void) => void} */
function glow(colour, width, trace) {
  pen.beginPath();
  trace();
  Object.assign(pen, { strokeStyle: colour, lineCap: "round", lineWidth: width + 0.35, globalAlpha: 0.16 }).stroke();
  Object.assign(pen, { lineWidth: width, globalAlpha: 1 }).stroke();
}

/** @type {(colour: string, width: number, from: Point, to: Point) => void} */
const line = (colour, width, from, to) =>
  glow(colour, width, () => (pen.moveTo(from.x, from.y), pen.lineTo(to.x, to.y)));

/** @type {(colour: string, width: number, at: Point, radius: number, share?: number) => void} */
const ring = (colour, width, { x, y }, radius, share = 1) =>
  glow(colour, width, () => pen.arc(x, y, radius, -Math.PI / 2, (share * 2 - 0.5) * Math.PI));

/** @type {(colour: string, text: string, at: Point) => void} */
function write(colour, text, { x, y }) {
  pen.save();
  pen.scale(0.05, 0.05); // since a browser sets tiny fonts badly
  Object.assign(pen, { fillStyle: colour, font: "600 14px system-ui", textAlign: "center", textBaseline: "middle" });
  pen.fillText(text, x * 20, y * 20);
  pen.restore();
}

function drawLevel() {
  canvas.width = canvas.clientWidth * devicePixelRatio; // which clears it too
  canvas.height = canvas.clientHeight * devicePixelRatio;
  pen.scale(canvas.width / WIDTH, canvas.height / HEIGHT);
  pen.fillStyle = "#222d58";
  for (let x = 2; x < WIDTH; x += 2) for (let y = 2; y < HEIGHT; y += 2) pen.fillRect(x - 0.05, y - 0.05, 0.1, 0.1);
  for (const wall of WALLS) {
    glow(WALL, 0.16, () => pen.roundRect(...wall, 0.3));
    pen.fill();
  }
}

/** @type {(client: Client<Schema>, entity: Entity<"Pickup">) => void} */
function drawPickup(client, entity) {
  const pickup = client.read(entity);
  if (!pickup || client.now() < pickup.back_at) return;
  const colour = pickup.kind === "health" ? HEALTH : FIRE;
  ring(colour, 0.06, pickup.at, 0.7 + Math.sin(client.now() * 4) * 0.06);
  write(colour, pickup.kind === "health" ? "♥" : "▲", pickup.at);
}

/** @type {(client: Client<Schema>, entity: Entity<"Shot">) => void} */
function drawShot(client, entity) {
  const shot = client.read(entity);
  if (!shot) return;
  const isBeam = shot.weapon === "beam";
  const flown = isBeam ? shot.range : Math.min(shot.range, Math.max(0, client.now() - shot.fired_at) * ROCKET_SPEED);
  const tip = ahead(shot.from, shot.heading, flown);
  line(FIRE, isBeam ? 0.1 : 0.35, isBeam ? shot.from : ahead(tip, shot.heading, -Math.min(flown, 1.2)), tip);
  if (flown === shot.range) ring(FIRE, 0.1, tip, isBeam ? 0.35 : 1.4);
}

/** @type {(client: Client<Schema>, entity: Entity<"Fighter">, colour: string) => void} */
function drawFighter(client, entity, colour) {
  const [fighter, at, heading] = [client.read(entity), client.smooth(entity, "at"), client.smooth(entity, "heading")];
  if (!fighter || !at || heading === undefined) return;
  if (fighter.health === 0) return write(colour, "✕", at);
  line(colour, 0.3, at, ahead(at, heading, 1.3));
  line(colour, 1.2, at, ahead(at, heading, 0.01));
  ring(colour, 0.1, at, 1, fighter.health / 100);
  write("#dfe7ff", fighter.name, { x: at.x, y: at.y + (at.y < 3 ? 1.8 : -1.8) });
  write(FIRE, "▴".repeat(fighter.rockets), { x: at.x, y: at.y + (at.y < 3 ? 2.6 : 1.7) });
}

/** @type {(client: Client<Schema>, mine?: Entity<"Fighter">) => void} */
function showScores(client, mine) {
  const rows = client.entities("Fighter").map((entity) => ({ entity, ...client.read(entity) }));
  rows.sort((a, b) => Number(b.score) - Number(a.score));
  scores.replaceChildren(
    ...rows.map(({ entity, name, score }) => {
      const item = Object.assign(document.createElement("li"), { textContent: `${name} ${score}` });
      item.style.color = entity === mine ? MINE : "";
      return item;
    }),
  );
}

/** @param {Client<Schema>} client */
function drawFrame(client) {
  client.update();
  if (canvas.hidden) return;
  const mine = findMine(client);
  drawLevel();
  for (const pickup of client.entities("Pickup")) drawPickup(client, pickup);
  for (const shot of client.entities("Shot")) drawShot(client, shot);
  for (const fighter of client.entities("Fighter")) drawFighter(client, fighter, fighter === mine ? MINE : THEIRS);
  showScores(client, mine);
  requestAnimationFrame(() => drawFrame(client));
}

// Joining

/** @type {(part: "form" | "game" | "nothing", text: string) => void} */
function show(part, text) {
  form.hidden = part !== "form";
  canvas.hidden = scores.hidden = part !== "game";
  status.textContent = text;
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  show("nothing", "Joining…");
  /** @type {Client<Schema> | undefined} */
  let client;
  try {
    client = await join(form.link.value, { name: form.player.value });
    addEventListener("pagehide", () => client?.leave());
    await client.ready();
    control(client);
    client.on("chat", ({ text }) => show("game", text));
    client.on("reconnecting", ({ text }) => show("game", `${text} Reconnecting…`));
    client.on("ready", () => show("game", HELP));
    client.on("closed", ({ text }) => show("form", text));
    show("game", HELP);
    drawFrame(client);
  } catch (error) {
    client?.leave();
    show("form", error instanceof Error ? error.message : String(error));
  }
});
