// core.js is Emscripten's output, which scripts/web puts beside these files. instance.js describes what it makes.
export default function createCore(options: object): Promise<any>;
