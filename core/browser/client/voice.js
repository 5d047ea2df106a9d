/** Joins a client's voice to the browser's microphone and loudspeakers. */

/** @import { Client } from "./client.js" */

const RATE = 48000;
const PIECE_SAMPLES = 480;

/** Sound is handed to the browser this far ahead, so that a slow frame leaves no gap. */
const AHEAD_S = 0.06;

/** Suits a quiet room. It is the terminal client's default too. */
const THRESHOLD = 0.01;

export class Voice {
  #client;
  #context;
  #isLoaded = false;
  #nextFrame = 0;
  #removers;
  /** @type {{stream: MediaStream, tap: AudioWorkletNode} | undefined} */
  #microphone;
  /** @type {Promise<void> | undefined} */
  #opening;
  #isWanted = false;

  /**
   * Plays the other players from now on. Call it from a click or a key, since a browser makes no sound before one.
   * @param {Client<any>} client
   * @param {AudioContext} [context] at 48 kHz; `close` closes it
   */
  constructor(client, context = new AudioContext({ sampleRate: RATE, latencyHint: "interactive" })) {
    this.#client = client;
    this.#context = context;
    // If the codec cannot be fetched, the next speaker causes another try.
    this.#removers = [
      client.on("speaking", () => this.#load().catch(() => {})),
      client.on("update", () => this.#play()),
    ];
  }

  /** Whether this browser can use a microphone here. It cannot on a page that came over plain HTTP. */
  static get canSpeak() {
    return Boolean(globalThis.navigator?.mediaDevices);
  }

  async #load() {
    void this.#context.resume();
    await this.#client.loadVoice();
    this.#isLoaded = true;
  }

  #play() {
    const context = this.#context;
    if (!this.#isLoaded || context.state !== "running") return;
    if (this.#nextFrame < context.currentTime * RATE)
      this.#nextFrame = Math.ceil((context.currentTime + AHEAD_S / 2) * RATE);
    const samples = new Int16Array(PIECE_SAMPLES);
    for (; this.#nextFrame < (context.currentTime + AHEAD_S) * RATE; this.#nextFrame += PIECE_SAMPLES) {
      this.#client.hear(samples);
      if (!samples.some(Boolean)) continue;
      const buffer = new AudioBuffer({ length: PIECE_SAMPLES, sampleRate: RATE });
      buffer.copyToChannel(
        Float32Array.from(samples, (sample) => sample / 32768),
        0,
      );
      const source = new AudioBufferSourceNode(context, { buffer });
      source.connect(context.destination);
      source.start(this.#nextFrame / RATE);
    }
  }

  async #openDevice() {
    await Promise.all([this.#load(), this.#context.audioWorklet.addModule(new URL("microphone.js", import.meta.url))]);
    const stream = await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: true, channelCount: 1 } });
    if (!this.#isWanted) return stream.getTracks().forEach((track) => track.stop());
    const options = { numberOfOutputs: 0, channelCount: 1, channelCountMode: /** @type {const} */ ("explicit") };
    const tap = new AudioWorkletNode(this.#context, "moonwire-microphone", options);
    tap.port.onmessage = ({ data }) => this.#client.speak(data, THRESHOLD);
    this.#context.createMediaStreamSource(stream).connect(tap);
    this.#microphone = { stream, tap };
  }

  /** Sends what the microphone hears, whenever that is loud enough. It throws if the player or the browser refuses. */
  async openMicrophone() {
    if (!Voice.canSpeak) throw new Error("A browser allows the microphone only on a page that came over HTTPS.");
    this.#isWanted = true;
    if (this.#microphone) return;
    await (this.#opening ??= this.#openDevice().finally(() => (this.#opening = undefined)));
  }

  closeMicrophone() {
    this.#isWanted = false;
    if (!this.#microphone) return;
    const { stream, tap } = this.#microphone;
    this.#microphone = undefined;
    for (const track of stream.getTracks()) track.stop();
    tap.port.onmessage = null;
    tap.port.postMessage("stop");
    this.#client.stopSpeaking();
  }

  close() {
    this.closeMicrophone();
    for (const remove of this.#removers) remove();
    void this.#context.close();
  }
}
