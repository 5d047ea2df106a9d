/** An audio worklet that passes the microphone's sound to voice.js, in pieces of 10 ms of 16-bit samples. */

const PIECE_SAMPLES = 480;

/** @type {{AudioWorkletProcessor: new () => {port: MessagePort}, registerProcessor: (name: string, processor: unknown) => void}} */
const scope = /** @type {never} */ (globalThis);

class Microphone extends scope.AudioWorkletProcessor {
  #piece = new Int16Array(PIECE_SAMPLES);
  #filled = 0;
  #isStopped = false;

  constructor() {
    super();
    this.port.onmessage = () => (this.#isStopped = true);
  }

  /** @param {Float32Array[][]} inputs */
  process(inputs) {
    for (const sample of inputs[0]?.[0] ?? []) {
      this.#piece[this.#filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
      if (this.#filled < PIECE_SAMPLES) continue;
      this.port.postMessage(this.#piece);
      this.#filled = 0;
    }
    return !this.#isStopped;
  }
}

scope.registerProcessor("moonwire-microphone", Microphone);
