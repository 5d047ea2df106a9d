/** Runs the Lua interpreter of packaging/browser_specs.cmake, with this process's arguments, environment and files. */
import process from "node:process";

import createLua from "../../build/browser/specs.mjs";

await createLua({
  arguments: process.argv.slice(2),
  preRun: [(lua) => Object.assign(lua.ENV, process.env)],
  host: {}, // for core/browser/imports.js: a client that has not loaded Opus
});
