/** Runs the Lua interpreter of packaging/browser_specs.cmake, with this process's arguments, environment and files. */
import { readFileSync } from "node:fs";
import process from "node:process";

import createLua from "../../build/browser/specs.cjs";

await createLua({
  wasmBinary: readFileSync(new URL("../../build/browser/specs.wasm", import.meta.url)),
  arguments: process.argv.slice(2),
  preRun: [(lua) => Object.assign(lua.ENV, process.env)],
  host: {}, // for core/browser/imports.js: a client that has not loaded Opus
});
