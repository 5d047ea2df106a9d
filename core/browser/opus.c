/* The entry points of opus.wasm. It holds audio/codec.c and libopus, so that only a player who speaks or hears fetches
 * them. The client's own calls of audio/codec.h come here by way of imports.js, which copies through `buffers`. */
#include <emscripten.h>
#include <opus.h>
#include <string.h>

#include "audio/codec.h"
#include "os/library.h"

static struct {
    int16_t samples[MW_FRAME_SAMPLES];
    uint8_t payload[MW_MAX_VOICE_PAYLOAD_BYTES];
} buffers;

/* Here libopus is linked in, so its functions need only be found by their names. */
bool mw_library_load(const char *file, const mw_symbol *symbols, size_t count) {
#define LINKED(name) \
    { #name, name }
    static const mw_symbol linked[] = {
        LINKED(opus_encoder_get_size), LINKED(opus_encoder_init), LINKED(opus_encoder_ctl), LINKED(opus_encode),
        LINKED(opus_decoder_get_size), LINKED(opus_decoder_init), LINKED(opus_decoder_ctl), LINKED(opus_decode),
    };
    (void)file;
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        for (const mw_symbol *own = linked; own < linked + sizeof linked / sizeof *linked; own++) {
            if (strcmp(own->name, symbols[i].name) != 0) continue;
            memcpy(symbols[i].pointer, &own->pointer, sizeof own->pointer);
            found++;
        }
    }
    return found == count;
}

EMSCRIPTEN_KEEPALIVE int16_t *samples(void) {
    return buffers.samples;
}

EMSCRIPTEN_KEEPALIVE uint8_t *payload(void) {
    return buffers.payload;
}

EMSCRIPTEN_KEEPALIVE size_t encode(mw_opus_encoder *encoder) {
    return mw_opus_encode(encoder, buffers.samples, buffers.payload);
}

EMSCRIPTEN_KEEPALIVE void decode(mw_opus_decoder *decoder, size_t size, bool is_fec) {
    mw_opus_decode(decoder, (mw_bytes){buffers.payload, size}, is_fec, buffers.samples);
}
