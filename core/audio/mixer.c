#include "audio/mixer.h"

#include <math.h>
#include <stdlib.h>

#define SAMPLES_PER_MS (MW_VOICE_RATE / 1000)
#define BLOCK_SAMPLES ((size_t)2 * SAMPLES_PER_MS) /* a talkspurt starts at the first block at which it is due */
#define GAIN_STEP (1.0F / 240)                     /* for each sample */
#define PAUSE_SHARE 0.1                            /* a frame below this share of the recent peak is a pause */
#define PEAK_DECAY 0.98                            /* for each frame */

/* How long a player counts as speaking after a frame, and after the last of a talkspurt, which has yet to be played. */
#define SPEAKING_S 0.4
#define ENDING_S 0.1
#define STALE_S 1.0 /* frames that nobody has read so long after that are dropped */

mw_voice_stream *mw_mixer_find(const mw_mixer *mixer, uint32_t speaker) {
    for (size_t i = 0; i < mixer->count; i++) {
        if (mixer->streams[i]->speaker == speaker) return mixer->streams[i];
    }
    return NULL;
}

/* Once all the streams exist, a new speaker takes the one that has been silent longest. */
static mw_voice_stream *add_stream(mw_mixer *mixer, uint32_t speaker, double now_s) {
    mw_voice_stream *stream = NULL;
    if (mixer->count < MW_MAX_MIXED_VOICES) {
        stream = calloc(1, sizeof *stream);
        if (stream) mixer->streams[mixer->count++] = stream;
    } else {
        for (size_t i = 0; i < mixer->count; i++) {
            mw_voice_stream *other = mixer->streams[i];
            if (!other->is_announced && other->speaking_until_s <= (stream ? stream->speaking_until_s : now_s))
                stream = other;
        }
    }
    if (stream) *stream = (mw_voice_stream){.speaker = speaker, .decoder = stream->decoder};
    return stream;
}

static void drop_if_stale(mw_voice_stream *stream, double now_s) {
    if (stream->jitter.state == MW_JITTER_IDLE || now_s < stream->speaking_until_s + STALE_S) return;
    mw_jitter_clear(&stream->jitter);
    stream->unread = 0;
}

void mw_mixer_put(mw_mixer *mixer, const mw_voice_frame *frame, double now_s) {
    mixer->received++;
    mw_voice_stream *stream = mw_mixer_find(mixer, frame->speaker);
    if (!stream) stream = add_stream(mixer, frame->speaker, now_s);
    if (!stream) return;
    drop_if_stale(stream, now_s);
    if (now_s >= stream->speaking_until_s || (int16_t)(uint16_t)(frame->sequence - stream->newest_sequence) > 0) {
        stream->newest_sequence = frame->sequence;
        stream->distance = frame->distance;
        stream->speaking_until_s = now_s + (frame->is_end ? ENDING_S : SPEAKING_S);
    }
    mixer->late += !mw_jitter_put(&stream->jitter, frame, (int64_t)(mixer->samples_read / SAMPLES_PER_MS));
}

/* Decodes the frame that starts at this sample of the output. False if there is none. */
static bool decode_next(mw_mixer *mixer, mw_voice_stream *stream, uint64_t sample) {
    mw_bytes payload;
    bool was_playing = stream->is_playing, is_pause = stream->level <= stream->peak_level * PAUSE_SHARE;
    mw_play play = mw_jitter_get(&stream->jitter, (int64_t)(sample / SAMPLES_PER_MS), is_pause, &payload);
    stream->is_playing = play != MW_PLAY_NOTHING;
    if (!stream->is_playing) return false;
    if (!was_playing) {
        mw_opus_decoder_reset(stream->decoder);
        stream->current_gain = stream->gain;
    }
    mixer->played[play]++;
    mw_opus_decode(stream->decoder, payload, play == MW_PLAY_RECOVERED, stream->samples);
    stream->unread = MW_FRAME_SAMPLES;
    stream->level = mw_frame_level(stream->samples);
    stream->peak_level = fmax(stream->level, stream->peak_level * PEAK_DECAY);
    return true;
}

static void add_block(mw_mixer *mixer, mw_voice_stream *stream, float *sum, size_t count) {
    for (size_t i = 0; i < count && (stream->unread || decode_next(mixer, stream, mixer->samples_read + i)); i++) {
        float change = stream->gain - stream->current_gain;
        stream->current_gain += change > GAIN_STEP ? GAIN_STEP : change < -GAIN_STEP ? -GAIN_STEP : change;
        sum[i] += stream->current_gain * (float)stream->samples[MW_FRAME_SAMPLES - stream->unread--];
    }
}

bool mw_mixer_read(mw_mixer *mixer, int16_t *samples, size_t count, double now_s) {
    for (size_t i = 0; i < mixer->count; i++) {
        mw_voice_stream *stream = mixer->streams[i];
        drop_if_stale(stream, now_s);
        if (!stream->decoder) stream->decoder = mw_opus_decoder_create();
        if (!stream->decoder) return false;
    }
    for (size_t done = 0; done < count; done += BLOCK_SAMPLES) {
        size_t size = count - done < BLOCK_SAMPLES ? count - done : BLOCK_SAMPLES;
        float sum[BLOCK_SAMPLES] = {0};
        for (size_t i = 0; i < mixer->count; i++) add_block(mixer, mixer->streams[i], sum, size);
        for (size_t i = 0; i < size; i++)
            samples[done + i] = (int16_t)(sum[i] > INT16_MAX ? INT16_MAX : sum[i] < INT16_MIN ? INT16_MIN : sum[i]);
        mixer->samples_read += size;
    }
    return true;
}

void mw_mixer_free(mw_mixer *mixer) {
    for (size_t i = 0; i < mixer->count; i++) {
        mw_opus_decoder_destroy(mixer->streams[i]->decoder);
        free(mixer->streams[i]);
    }
}
