/** A player's key, which is their account. Its file is the terminal client's `player.key`, so it can move between them. */

const HEADER = "moonwire-key 1";

/** @param {Uint8Array} bytes */
export const toHex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

export const newSecret = () => toHex(crypto.getRandomValues(new Uint8Array(32)));

/** @param {string} secret 64 hex digits */
export const writeKeyFile = (secret) => `${HEADER}\n${secret}\n`;

/**
 * Throws if the text is not that of a key file.
 * @param {string} text
 * @returns {string} the secret
 */
export function readKeyFile(text) {
  const [header = "", secret = ""] = text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);
  if (!/^moonwire-key \d+$/.test(header)) throw new Error(`This is no key file: its first line is not "${HEADER}".`);
  if (header !== HEADER) throw new Error("This key file is from a newer Moonwire.");
  if (!/^[\da-f]{64}$/i.test(secret)) throw new Error("This key file is damaged: it holds no key.");
  return secret.toLowerCase();
}
