#include "audio/capture.h"

#include <math.h>
#include <string.h>

/* So many frames are sent after the last loud one, so that soft endings and short pauses get through. */
#define HANGOVER_FRAMES 15
#define MAX_PAUSE_FRAMES 1000 /* that the sequence number skips at once; far less than would make it wrap */

static void send_frame(mw_capture *capture, bool is_end) {
    uint8_t payload[MW_ENCODED_BYTES];
    size_t size = mw_opus_encode(capture->encoder, capture->samples, payload);
    if (size || is_end)
        capture->send(capture->context,
                      &(mw_voice_frame){.sequence = capture->sequence, .is_end = is_end, .payload = {payload, size}});
    capture->is_transmitting = !is_end;
    if (is_end) mw_opus_encoder_reset(capture->encoder);
}

static void finish_frame(mw_capture *capture) {
    bool is_loud = mw_frame_level(capture->samples) >= capture->threshold;
    if (is_loud) capture->quiet_frames = 0;
    if (is_loud || capture->is_transmitting)
        send_frame(capture, !is_loud && ++capture->quiet_frames == HANGOVER_FRAMES);
    capture->sequence++;
    capture->filled = 0;
}

bool mw_capture_write(mw_capture *capture, const int16_t *samples, size_t count, double now_s) {
    if (!capture->encoder) capture->encoder = mw_opus_encoder_create();
    if (!capture->encoder) return false;
    /* The sequence number also counts the time for which the microphone was closed. A listener who lost the last frame
     * before that would otherwise take the new frames for late ones. */
    double closed_frames = (now_s - capture->written_s - (double)count / MW_VOICE_RATE) * 1000 / MW_VOICE_FRAME_MS;
    if (!capture->is_transmitting && closed_frames > 0)
        capture->sequence = (uint16_t)(capture->sequence + (int)fmin(closed_frames, MAX_PAUSE_FRAMES));
    capture->written_s = now_s;
    for (size_t i = 0; i < count; i++) {
        capture->samples[capture->filled++] = samples[i];
        if (capture->filled == MW_FRAME_SAMPLES) finish_frame(capture);
    }
    return true;
}

void mw_capture_end(mw_capture *capture) {
    if (capture->is_transmitting) {
        memset(capture->samples + capture->filled, 0, sizeof capture->samples - capture->filled * sizeof(int16_t));
        send_frame(capture, true);
        capture->sequence++;
    }
    capture->filled = 0;
}

void mw_capture_free(mw_capture *capture) {
    mw_opus_encoder_destroy(capture->encoder);
}
