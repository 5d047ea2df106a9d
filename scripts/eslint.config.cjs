// ESLint's recommended rules, for all the JavaScript. scripts/lint runs it.
const { configs } = require("@eslint/js");
const globals = require("globals");

module.exports = [
  configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  { files: ["core/**", "docs/**", "lua/**"], languageOptions: { globals: globals.browser } },
  { files: ["core/browser/client/microphone.js"], languageOptions: { globals: globals.audioWorklet } },
  { files: ["scripts/**", "spec/**"], languageOptions: { globals: globals.node } },
];
