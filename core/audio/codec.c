#include "audio/codec.h"

#include <stdlib.h>
#include <string.h>

#include "os/library.h"

void mw_opus_encoder_destroy(mw_opus_encoder *encoder) {
    free(encoder);
}

void mw_opus_decoder_destroy(mw_opus_decoder *decoder) {
    free(decoder);
}

#ifdef MW_OPUS_LIBRARY
#include <opus.h>

/* Opus adds FEC only if it expects loss. A frame crosses two links, which at 10% each lose about this much. */
#define EXPECTED_LOSS_PERCENT 20

#define FUNCTIONS(X) \
    X(encoder_get_size) \
    X(encoder_init) X(encoder_ctl) X(encode) X(decoder_get_size) X(decoder_init) X(decoder_ctl) X(decode)
#define MEMBER(name) __typeof__(&opus_##name) name; /* NOLINT(bugprone-macro-parentheses): it is a declaration */
#define SYMBOL(name) MW_SYMBOL(opus_##name, &opus->name),

/* Each encoder and decoder has its own copy of these, because nodes on different threads share nothing. */
typedef struct {
    FUNCTIONS(MEMBER)
} functions;

struct mw_opus_encoder {
    functions opus;
    max_align_t state[];
};

struct mw_opus_decoder {
    functions opus;
    max_align_t state[];
};

static bool load(functions *opus) {
    const mw_symbol symbols[] = {FUNCTIONS(SYMBOL)};
    return mw_library_load(MW_OPUS_LIBRARY, symbols, sizeof symbols / sizeof *symbols);
}

const char *mw_codec_problem(void) {
    functions opus;
    return load(&opus) ? NULL : "voice needs " MW_OPUS_LIBRARY ", which cannot be loaded; install libopus0";
}

mw_opus_encoder *mw_opus_encoder_create(void) {
    functions opus;
    mw_opus_encoder *encoder = load(&opus) ? malloc(sizeof *encoder + (size_t)opus.encoder_get_size(1)) : NULL;
    if (!encoder) return NULL;
    encoder->opus = opus;
    OpusEncoder *state = (OpusEncoder *)encoder->state;
    opus.encoder_init(state, MW_VOICE_RATE, 1, OPUS_APPLICATION_VOIP);
    opus.encoder_ctl(state, OPUS_SET_BITRATE(MW_ENCODED_BYTES * 8 * 1000 / MW_VOICE_FRAME_MS));
    opus.encoder_ctl(state, OPUS_SET_VBR(0));
    opus.encoder_ctl(state, OPUS_SET_COMPLEXITY(5));
    opus.encoder_ctl(state, OPUS_SET_INBAND_FEC(1));
    opus.encoder_ctl(state, OPUS_SET_PACKET_LOSS_PERC(EXPECTED_LOSS_PERCENT));
    /* These two keep Opus in its speech mode, whose FEC covers the whole band. */
    opus.encoder_ctl(state, OPUS_SET_SIGNAL(OPUS_SIGNAL_VOICE));
    opus.encoder_ctl(state, OPUS_SET_MAX_BANDWIDTH(OPUS_BANDWIDTH_WIDEBAND));
    return encoder;
}

mw_opus_decoder *mw_opus_decoder_create(void) {
    functions opus;
    mw_opus_decoder *decoder = load(&opus) ? malloc(sizeof *decoder + (size_t)opus.decoder_get_size(1)) : NULL;
    if (!decoder) return NULL;
    decoder->opus = opus;
    opus.decoder_init((OpusDecoder *)decoder->state, MW_VOICE_RATE, 1);
    return decoder;
}

size_t mw_opus_encode(mw_opus_encoder *encoder, const int16_t samples[MW_FRAME_SAMPLES],
                      uint8_t payload[MW_ENCODED_BYTES]) {
    int size =
        encoder->opus.encode((OpusEncoder *)encoder->state, samples, MW_FRAME_SAMPLES, payload, MW_ENCODED_BYTES);
    return size > 0 ? (size_t)size : 0;
}

void mw_opus_decode(mw_opus_decoder *decoder, mw_bytes payload, bool is_fec, int16_t samples[MW_FRAME_SAMPLES]) {
    const functions *opus = &decoder->opus;
    OpusDecoder *state = (OpusDecoder *)decoder->state;
    if (payload.size && opus->decode(state, payload.data, (opus_int32)payload.size, samples, MW_FRAME_SAMPLES,
                                     is_fec) == MW_FRAME_SAMPLES)
        return;
    if (opus->decode(state, NULL, 0, samples, MW_FRAME_SAMPLES, false) != MW_FRAME_SAMPLES)
        memset(samples, 0, sizeof(int16_t[MW_FRAME_SAMPLES]));
}

void mw_opus_encoder_reset(mw_opus_encoder *encoder) {
    encoder->opus.encoder_ctl((OpusEncoder *)encoder->state, OPUS_RESET_STATE);
}

void mw_opus_decoder_reset(mw_opus_decoder *decoder) {
    decoder->opus.decoder_ctl((OpusDecoder *)decoder->state, OPUS_RESET_STATE);
}

#else /* Without Opus no encoder or decoder can be created, so the functions that take one are never called. */

const char *mw_codec_problem(void) {
    return "this Moonwire was built without voice; build it with -DMOONWIRE_VOICE=ON";
}

mw_opus_encoder *mw_opus_encoder_create(void) {
    return NULL;
}

mw_opus_decoder *mw_opus_decoder_create(void) {
    return NULL;
}

size_t mw_opus_encode(mw_opus_encoder *encoder, const int16_t samples[MW_FRAME_SAMPLES],
                      uint8_t payload[MW_ENCODED_BYTES]) {
    (void)encoder, (void)samples, (void)payload;
    abort();
}

void mw_opus_decode(mw_opus_decoder *decoder, mw_bytes payload, bool is_fec, int16_t samples[MW_FRAME_SAMPLES]) {
    (void)decoder, (void)payload, (void)is_fec, (void)samples;
    abort();
}

void mw_opus_encoder_reset(mw_opus_encoder *encoder) {
    (void)encoder;
    abort();
}

void mw_opus_decoder_reset(mw_opus_decoder *decoder) {
    (void)decoder;
    abort();
}
#endif
