/** A program that must check against the types of the mods beside it. It is never run. */
import { type Client, type Entity, type Events, type Player, Voice, join } from "moonwire";
import type { Schema } from "./schema.js";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
type Point = { x: number; y: number };

export const box: Same<
  Schema["entities"]["Box"],
  {
    flag: boolean;
    small: number;
    wide: number | bigint;
    real: number;
    stepped: number;
    flat: Point;
    deep: { x: number; y: number; z: number };
    text: string;
    blob: string | Uint8Array;
    mood: "calm" | "angry";
    who?: Player;
    pawn?: Entity<"Pawn">;
    twin?: Entity<"other.Twin">;
    any?: Entity;
    maybe?: number;
    pawns: Entity<"Pawn">[];
    loads: { kind: "coal" | "ore"; tons: number; for_pawn?: Entity<"Pawn"> }[];
    mark: { at?: Point } | [];
    data?: unknown;
    owner?: Player;
    parent?: Entity;
  }
> = true;

const client: Client<Schema> = await join<Schema>("link", { name: "Ada" });
const pawn: Entity<"Pawn"> = client.entities("m.Pawn")[0]!;
const who = client.read(pawn)!.owner!;
const { reply, denial } = await client.ask("pack", { who, pawn, any: pawn, maybe: null, wide: 1n, loads: [{}] });
if (denial) throw new Error(denial.text);
export const hasPawn: boolean = client.entities("Pawn").includes(client.read(reply.box!)!.pawn!);
export const at: Point | undefined = client.smooth(pawn, "at");
export const done: true | undefined = (await client.ask("m.ping")).reply;
await client.hold("horn", { pawn }, true);
client.post("shout");
client.steer("m.walk", () => ({ pawn, step: 1 }));
client.on(
  "spawn",
  (event) => event.of === "Pawn" && client.post("feel", { pawn: event.entity, mood: event.fields.mood }),
);
client.on("despawn", (event: Events<Schema>["despawn"]) => event.entity === pawn);
new Voice(client);

const untyped = await join("link");
untyped.post("anything", { speed: untyped.smooth(untyped.entities("Any")[0]!, "speed") });
untyped.on("change", ({ fields, changed }) => untyped.ask("anything").then(() => fields[changed[0]!]));
