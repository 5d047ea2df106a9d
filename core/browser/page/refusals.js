/** Says why a player is not in the game, and what they can do about it. */
import { say } from "./words.js";

/** @import { Word } from "./words.js" */

/**
 * By the reason of a `closed` event. Without a `why`, the client's own text is shown; those that are replaced here speak
 * of a terminal or of UDP.
 * @type {Map<string, {why?: Word, advice?: Word, button?: Word}>}
 */
const REFUSALS = new Map([
  ["quit", { button: "play" }],
  ["replaced", { why: "why_replaced", advice: "do_replaced", button: "play_here" }],
  ["unreachable", { why: "why_unreachable", advice: "do_wait" }],
  ["crowded", { advice: "do_wait" }],
  ["needs_link", { why: "why_needs_link", advice: "do_link" }],
  ["bad_link", { why: "why_bad_link", advice: "do_link" }],
  ["no_room", { why: "why_no_room", advice: "do_host" }],
  ["migrated", { why: "why_elsewhere", advice: "do_new_link" }],
  ["superseded", { why: "why_elsewhere", advice: "do_new_link" }],
  ["key", { why: "why_key", advice: "do_link" }],
  ["changed_key", { why: "why_key", advice: "do_key", button: "trust" }],
  ["password", { advice: "do_password" }],
  ["invite", { advice: "do_password" }],
  ["name", { advice: "do_name" }],
  ["banned", { advice: "do_operator" }],
  ["kicked", { advice: "do_operator" }],
  ["unlisted", { advice: "do_operator" }],
  ["refused", { advice: "do_operator" }],
  ["protocol", { advice: "do_reload" }],
  ["broken", { why: "why_broken", advice: "do_reload" }],
]);

/** A refused name or password ends with a sentence about a flag of the terminal client's. The advice replaces that. */
const ABOUT_A_FLAG = /\s[^."“„]* --(name|password)\b[^.]*\.$/;

/** @param {{reason: string, text: string}} closed */
export function explain({ reason, text }) {
  const { why, advice, button = "retry" } = REFUSALS.get(reason) ?? { advice: "do_wait" };
  return {
    why: why ? say(why, { why: text }) : text.replace(ABOUT_A_FLAG, ""),
    advice: advice ? say(advice) : "",
    button: say(button),
  };
}
