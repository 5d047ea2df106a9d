/**
 * The functions that the client's C imports, as a library for Emscripten's linker. Each passes the call on to
 * `Module.host`, which client/instance.js gives. The linker pastes their text, and reads neither arrow functions nor `?.`.
 */
/* global mergeInto, LibraryManager, Module, HEAPU8, HEAPU32, FRAME_BYTES */
mergeInto(LibraryManager.library, {
  // channel.h
  mw_channel_open: function (url, room) {
    return Module.host.openChannel(Module.host.values.textAt(url), room ? HEAPU8.slice(room, room + 16) : null);
  },
  mw_channel_send: function (channel, data, size) {
    return Module.host.channels.get(channel).send(HEAPU8.slice(data, data + size));
  },
  mw_channel_receive: function (channel, data, capacity) {
    const datagram = Module.host.channels.get(channel).receive();
    if (!datagram) return 0;
    HEAPU8.set(datagram.subarray(0, capacity), data);
    return Math.min(datagram.length, capacity);
  },
  mw_channel_fate_of: function (channel) {
    return Module.host.channels.get(channel).fate;
  },
  mw_channel_close: function (channel) {
    return Module.host.closeChannel(channel);
  },

  // audio/codec.h. Nothing speaks or hears until `opus` has the exports of opus.wasm.
  mw_codec_problem: function () {
    return 0;
  },
  mw_opus_encoder_create: function () {
    return Module.host.opus.mw_opus_encoder_create();
  },
  mw_opus_decoder_create: function () {
    return Module.host.opus ? Module.host.opus.mw_opus_decoder_create() : 0;
  },
  mw_opus_encoder_destroy: function (encoder) {
    if (Module.host.opus) Module.host.opus.mw_opus_encoder_destroy(encoder);
  },
  mw_opus_decoder_destroy: function (decoder) {
    if (Module.host.opus) Module.host.opus.mw_opus_decoder_destroy(decoder);
  },
  mw_opus_encoder_reset: function (encoder) {
    return Module.host.opus.mw_opus_encoder_reset(encoder);
  },
  mw_opus_decoder_reset: function (decoder) {
    return Module.host.opus.mw_opus_decoder_reset(decoder);
  },
  $FRAME_BYTES: 960 * 2,
  mw_opus_encode__deps: ["$FRAME_BYTES"],
  mw_opus_encode: function (encoder, samples, payload) {
    const { opus } = Module.host;
    new Uint8Array(opus.memory.buffer).set(HEAPU8.subarray(samples, samples + FRAME_BYTES), opus.samples());
    const size = opus.encode(encoder);
    HEAPU8.set(new Uint8Array(opus.memory.buffer, opus.payload(), size), payload);
    return size;
  },
  // `bytes` points to an mw_bytes, which is an address and a size.
  mw_opus_decode__deps: ["$FRAME_BYTES"],
  mw_opus_decode: function (decoder, bytes, isFec, samples) {
    const { opus } = Module.host;
    const [payload, size] = HEAPU32.subarray(bytes / 4, bytes / 4 + 2);
    new Uint8Array(opus.memory.buffer).set(HEAPU8.subarray(payload, payload + size), opus.payload());
    opus.decode(decoder, size, isFec);
    HEAPU8.set(new Uint8Array(opus.memory.buffer, opus.samples(), FRAME_BYTES), samples);
  },
});
