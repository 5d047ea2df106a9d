/* Turns a microphone's samples into encoded frames. With voice activation, only loud sound starts a talkspurt. */
#pragma once

#include "audio/codec.h"

/* The frame's payload is valid only during the call. */
typedef void mw_frame_fn(void *context, const mw_voice_frame *frame);

/* Zero it, and set the first two members. */
typedef struct {
    mw_frame_fn *send;
    void *context;
    double threshold; /* the level that counts as speech, as a share of full scale; at 0 everything does */
    mw_opus_encoder *encoder;
    int16_t samples[MW_FRAME_SAMPLES];
    size_t filled;
    bool is_transmitting;
    int quiet_frames;  /* in a row, while transmitting */
    uint16_t sequence; /* of the frame that is being filled */
    double written_s;  /* when samples last came */
} mw_capture;

/* Takes samples, and sends each frame that they complete. False if the encoder could not be created. */
bool mw_capture_write(mw_capture *capture, const int16_t *samples, size_t count, double now_s);
/* Sends what is left as the last frame of the talkspurt, if there is one. */
void mw_capture_end(mw_capture *capture);
void mw_capture_free(mw_capture *capture);
