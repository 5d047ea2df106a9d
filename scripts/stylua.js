// Formats Lua files with the settings in .stylua.toml, or with --check lists those that are not formatted.
// It uses StyLua's own WebAssembly build, because the program on conda-forge parses only Lua 5.1.
// Usage: node stylua.js [--check] FILE...
const fs = require("node:fs");
const stylua = require("@johnnymorganz/stylua");

/** @type {Record<string, Record<string, number>>} The enum behind each setting that is not a number. */
const ENUMS = {
  syntax: stylua.LuaVersion,
  indent_type: stylua.IndentType,
  call_parentheses: stylua.CallParenType,
  collapse_simple_statement: stylua.CollapseSimpleStatement,
};

const settings = [...fs.readFileSync(".stylua.toml", "utf8").matchAll(/^(\w+) = "?(\w+)"?$/gm)];

/**
 * @param {string} code
 * @returns {string}
 */
function format(code) {
  const config = stylua.Config.new(); // each call consumes one
  for (const [, name, value] of settings) config[name] = ENUMS[name] ? ENUMS[name][value] : Number(value);
  return stylua.formatCode(code, config, undefined, stylua.OutputVerification.None);
}

const onlyChecks = process.argv[2] === "--check";
for (const path of process.argv.slice(onlyChecks ? 3 : 2)) {
  const code = fs.readFileSync(path, "utf8");
  const formatted = format(code);
  if (formatted === code) continue;
  if (onlyChecks) {
    console.error(`${path} is not formatted; run scripts/format`);
    process.exitCode = 1;
  } else {
    fs.writeFileSync(path, formatted);
  }
}
