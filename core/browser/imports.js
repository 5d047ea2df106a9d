/**
 * The functions that the client's C imports, as a library for Emscripten's linker. Each passes the call on to
 * `Module.host`, which client/instance.js gives.
 */
/* global addToLibrary, Module, UTF8ToString, HEAPU8, HEAPU32, FRAME_BYTES */
addToLibrary({
  // channel.h
  mw_channel_open__deps: ["$UTF8ToString"],
  mw_channel_open: (url, room) =>
    Module.host.openChannel(UTF8ToString(url), room ? HEAPU8.slice(room, room + 16) : null),
  mw_channel_send: (channel, data, size) => Module.host.channels.get(channel).send(HEAPU8.slice(data, data + size)),
  mw_channel_receive: (channel, data, capacity) => {
    const datagram = Module.host.channels.get(channel).receive()?.subarray(0, capacity);
    if (!datagram) return 0;
    HEAPU8.set(datagram, data);
    return datagram.length;
  },
  mw_channel_fate_of: (channel) => Module.host.channels.get(channel).fate,
  mw_channel_close: (channel) => Module.host.closeChannel(channel),

  // audio/codec.h. Nothing speaks or hears until `opus` has the exports of opus.wasm.
  mw_codec_problem: () => 0,
  mw_opus_encoder_create: () => Module.host.opus.mw_opus_encoder_create(),
  mw_opus_decoder_create: () => Module.host.opus?.mw_opus_decoder_create() ?? 0,
  mw_opus_encoder_destroy: (encoder) => Module.host.opus?.mw_opus_encoder_destroy(encoder),
  mw_opus_decoder_destroy: (decoder) => Module.host.opus?.mw_opus_decoder_destroy(decoder),
  mw_opus_encoder_reset: (encoder) => Module.host.opus.mw_opus_encoder_reset(encoder),
  mw_opus_decoder_reset: (decoder) => Module.host.opus.mw_opus_decoder_reset(decoder),
  $FRAME_BYTES: 960 * 2,
  mw_opus_encode__deps: ["$FRAME_BYTES"],
  mw_opus_encode: (encoder, samples, payload) => {
    const { opus } = Module.host;
    new Uint8Array(opus.memory.buffer).set(HEAPU8.subarray(samples, samples + FRAME_BYTES), opus.samples());
    const size = opus.encode(encoder);
    HEAPU8.set(new Uint8Array(opus.memory.buffer, opus.payload(), size), payload);
    return size;
  },
  // `bytes` points to an mw_bytes, which is an address and a size.
  mw_opus_decode__deps: ["$FRAME_BYTES"],
  mw_opus_decode: (decoder, bytes, isFec, samples) => {
    const { opus } = Module.host;
    const [payload, size] = HEAPU32.subarray(bytes / 4, bytes / 4 + 2);
    new Uint8Array(opus.memory.buffer).set(HEAPU8.subarray(payload, payload + size), opus.payload());
    opus.decode(decoder, size, isFec);
    HEAPU8.set(new Uint8Array(opus.memory.buffer, opus.samples(), FRAME_BYTES), samples);
  },
});
