#include "playback.h"

#include "audio/mixer.h"
#include "scene.h"

#define MAX_READ_MS 64

/* Ids are folded together, so that the frames of one input meet in the same buffers and still overflow the mixer. */
static void receive(mw_mixer *mixer, mw_bytes packet, double now_s) {
    mw_reader reader = mw_reader_of(packet);
    for (mw_voice_frame frame; reader.left && mw_voice_read_down(&reader, &frame);) {
        frame.speaker %= 2 * MW_MAX_MIXED_VOICES;
        mw_mixer_put(mixer, &frame, now_s);
        mw_voice_stream *stream = mw_mixer_find(mixer, frame.speaker);
        if (stream) stream->gain = (float)frame.distance / 64;
    }
}

void fuzz_playback(mw_bytes bytes) {
    mw_mixer mixer = {0};
    int16_t samples[MAX_READ_MS * MW_VOICE_RATE / 1000];
    double now_s = 0;
    for (mw_reader input = mw_reader_of(bytes); input.left;) {
        size_t ms = mw_read_byte(&input) % MAX_READ_MS, size = mw_read_byte(&input);
        now_s += (double)ms / 1000;
        scene_require(mw_mixer_read(&mixer, samples, ms * MW_VOICE_RATE / 1000, now_s), "no decoder");
        receive(&mixer, mw_read_raw(&input, size < input.left ? size : input.left), now_s);
    }
    scene_require(mixer.played[MW_PLAY_FRAME] <= mixer.received - mixer.late, "a frame was played twice");
    mw_mixer_free(&mixer);
}
