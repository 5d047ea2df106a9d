/**
 * Carries one connection's datagrams to a gateway and back. It begins on a WebSocket, moves to a WebRTC data channel as
 * soon as one works, and moves back if that falls silent. core/gateway/gateway.h is the other end.
 */
import { toHex } from "./keys.js";

/** core/browser/channel.h has the same list. */
const [IS_OPEN, UNREACHABLE, BROKEN] = [0, 1, 2];
const REFUSALS = new Map([
  ["no_room", 3],
  ["crowded", 4],
  ["needs_link", 5],
]);

/** A server sends something every second. This is shorter than the silence after which a player looks for a standby. */
const RTC_SILENCE_MS = 2500;
const MAX_WAITING_DATAGRAMS = 4096;
const MAX_UNSENT_BYTES = 128 * 1024;

/**
 * What a gateway says first.
 * @typedef {{name: string, password: string, rtc: {port: number, fingerprint: string, hosts: string[]}}} Greeting
 */

/**
 * @typedef {object} ChannelOptions
 * @property {typeof WebSocket} WebSocket
 * @property {boolean} rtc whether to try WebRTC
 * @property {() => void} onNews something has arrived, or the channel has ended
 */

/**
 * The gateway is ICE-lite and its parameters are fixed, so the page writes the gateway's answer itself.
 * @param {Greeting} greeting
 * @param {string} host of the gateway's URL
 * @param {string} mid
 */
function describeGateway({ name, password, rtc }, host, mid) {
  const own = host === "localhost" ? "127.0.0.1" : host.replace(/^\[|\]$/g, "");
  const hosts = [...new Set([own, ...rtc.hosts])].slice(0, 8);
  const lines = [
    ...["v=0", "o=- 0 0 IN IP4 0.0.0.0", "s=-", "t=0 0", "a=ice-lite", `a=group:BUNDLE ${mid}`],
    ...["m=application 9 UDP/DTLS/SCTP webrtc-datachannel", "c=IN IP4 0.0.0.0", `a=mid:${mid}`, "a=sctp-port:5000"],
    ...[`a=ice-ufrag:${name}`, `a=ice-pwd:${password}`, "a=setup:passive"],
    `a=fingerprint:sha-256 ${rtc.fingerprint.toUpperCase().replace(/..(?!$)/g, "$&:")}`,
    ...hosts.map((address, index) => `a=candidate:${index} 1 udp ${1000 - index} ${address} ${rtc.port} typ host`),
    "a=end-of-candidates",
  ];
  if (lines.some((line) => /[\r\n]/.test(line))) throw new Error("the gateway's greeting is malformed");
  return lines.join("\r\n") + "\r\n";
}

export class Channel {
  fate = IS_OPEN;
  /** @type {"websocket" | "webrtc"} */
  route = "websocket";

  #options;
  #isGreeted = false;
  #rtcHeardMs = 0;
  /** @type {Uint8Array[]} */
  #inbox = [];
  /** @type {Uint8Array<ArrayBuffer> | undefined} the last datagram that was sent before the greeting */
  #early;
  /** @type {WebSocket | undefined} */
  #socket;
  /** @type {RTCPeerConnection | undefined} */
  #peer;
  /** @type {RTCDataChannel | undefined} */
  #data;

  /**
   * @param {string} page the URL of the gateway's page
   * @param {Uint8Array | null} room the start of the server's key
   * @param {ChannelOptions} options
   */
  constructor(page, room, options) {
    this.#options = options;
    const url = new URL("play", page.replace(/^http/, "ws"));
    try {
      this.#socket = new options.WebSocket(url, ["moonwire.1", ...(room ? [`room.${toHex(room)}`] : [])]);
    } catch {
      this.fate = UNREACHABLE; // a page that came over HTTPS may not open a plain WebSocket
      return;
    }
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onmessage = ({ data }) => (typeof data === "string" ? this.#greet(data, url) : this.#take(data));
    this.#socket.onclose = ({ reason }) => this.#end(reason);
    this.#socket.onerror = () => this.#end("");
  }

  /** @param {string} reason */
  #end(reason) {
    this.fate ||= REFUSALS.get(reason) ?? (this.#isGreeted ? BROKEN : UNREACHABLE);
    this.#options.onNews();
  }

  /** @param {ArrayBuffer} datagram */
  #take(datagram) {
    if (datagram.byteLength > 1 && this.#inbox.length < MAX_WAITING_DATAGRAMS)
      this.#inbox.push(new Uint8Array(datagram));
    this.#options.onNews();
  }

  /**
   * @param {string} text
   * @param {URL} url
   */
  #greet(text, url) {
    if (this.#isGreeted) return;
    this.#isGreeted = true;
    if (this.#early) this.send(this.#early);
    // Without a data channel, the WebSocket goes on carrying everything.
    if (this.#options.rtc) this.#openDataChannel(text, url.hostname).catch(() => this.#peer?.close());
  }

  /**
   * @param {string} greeting
   * @param {string} host
   */
  async #openDataChannel(greeting, host) {
    const peer = (this.#peer = new RTCPeerConnection());
    this.#data = peer.createDataChannel("", { negotiated: true, id: 0, ordered: false, maxRetransmits: 0 });
    this.#data.binaryType = "arraybuffer";
    this.#data.onmessage = ({ data }) => {
      this.#rtcHeardMs = performance.now();
      this.#choose("webrtc");
      this.#take(data);
    };
    await peer.setLocalDescription();
    const mid = /a=mid:(\S+)/.exec(peer.localDescription?.sdp ?? "")?.[1] ?? "0";
    await peer.setRemoteDescription({ type: "answer", sdp: describeGateway(JSON.parse(greeting), host, mid) });
  }

  /** @param {"websocket" | "webrtc"} route */
  #choose(route) {
    if (this.route === route || this.fate) return;
    this.route = route;
    this.#socket?.send(route === "webrtc" ? "rtc" : "websocket");
  }

  /** @param {Uint8Array<ArrayBuffer>} datagram */
  send(datagram) {
    if (!this.#isGreeted) this.#early = datagram;
    if (!this.#isGreeted || this.fate) return;
    if (this.#data?.readyState !== "open") this.#choose("websocket");
    const way = this.route === "webrtc" ? this.#data : this.#socket;
    if (way && way.bufferedAmount < MAX_UNSENT_BYTES) way.send(datagram);
  }

  receive() {
    if (performance.now() - this.#rtcHeardMs > RTC_SILENCE_MS) this.#choose("websocket");
    return this.#inbox.shift();
  }

  /** Has what is sent from now on leave by the WebSocket, which a browser flushes even when its tab closes. */
  prepareToLeave() {
    this.#peer?.close();
    this.#choose("websocket");
  }

  close() {
    this.fate ||= BROKEN;
    this.#peer?.close();
    this.#socket?.close();
  }
}
