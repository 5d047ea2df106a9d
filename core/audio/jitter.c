#include "audio/jitter.h"

#include <stdlib.h>
#include <string.h>

#define FIRST_SPREAD_MS 20 /* assumed until a speaker's own is known */
#define MAX_SPREAD_MS 200
#define ENOUGH_ARRIVALS 12 /* for the percentiles to mean something */
#define TOLERANCE_MS 12    /* over half a frame, so that an insertion never calls for a skip */
#define URGENT_MS 30       /* a delay that is further from the aim does not wait for a pause */
#define MAX_POSTPONED 25
#define MAX_MISSES 10 /* then the talkspurt's last frame is taken to be lost */
#define STRAGGLER_MS 200

_Static_assert(65536 % MW_JITTER_FRAMES == 0, "a frame's slot must not move when sequence numbers wrap");

static mw_jitter_slot *slot_of(mw_jitter *jitter, int ahead) {
    return &jitter->slots[(uint16_t)(jitter->next_sequence + ahead) % MW_JITTER_FRAMES];
}

static int compare_times(const void *first, const void *second) {
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

/* Returns when the next frame should be played, and updates the spread. */
static int64_t aim_ms(mw_jitter *jitter) {
    size_t count = jitter->arrivals < MW_JITTER_HISTORY ? (size_t)jitter->arrivals : MW_JITTER_HISTORY;
    int64_t sorted[MW_JITTER_HISTORY];
    memcpy(sorted, jitter->transits_ms, sizeof sorted);
    qsort(sorted, count, sizeof *sorted, compare_times);
    int64_t median_ms = sorted[(count - 1) / 2];
    if (count >= ENOUGH_ARRIVALS) {
        int64_t spread_ms = sorted[count * 9 / 10 - 1] - median_ms;
        jitter->spread_ms = spread_ms < MAX_SPREAD_MS ? spread_ms : MAX_SPREAD_MS;
        jitter->has_spread = true;
    }
    int64_t slow_ms = median_ms + (jitter->has_spread ? jitter->spread_ms : FIRST_SPREAD_MS);
    return slow_ms + (jitter->next_place + 1) * MW_VOICE_FRAME_MS;
}

void mw_jitter_clear(mw_jitter *jitter) {
    for (int i = 0; i < MW_JITTER_FRAMES; i++) jitter->slots[i].is_held = false;
    jitter->state = MW_JITTER_IDLE;
    jitter->stragglers_until_ms = 0;
}

static void begin_talkspurt(mw_jitter *jitter, uint16_t sequence) {
    mw_jitter_clear(jitter);
    jitter->state = MW_JITTER_WAITING;
    jitter->next_sequence = sequence;
    jitter->next_place = jitter->newest_place = 0;
    jitter->arrivals = 0;
    jitter->misses = jitter->postponed = 0;
}

static void move(mw_jitter *jitter, int frames) {
    jitter->next_sequence = (uint16_t)(jitter->next_sequence + frames);
    jitter->next_place += frames;
}

bool mw_jitter_put(mw_jitter *jitter, const mw_voice_frame *frame, int64_t now_ms) {
    int ahead = (int16_t)(uint16_t)(frame->sequence - jitter->next_sequence);
    bool is_near = abs(ahead) < MW_JITTER_FRAMES, is_idle = jitter->state == MW_JITTER_IDLE;
    if (is_idle && is_near && ahead < 0 && now_ms < jitter->stragglers_until_ms) return false;
    if (is_idle || !is_near) {
        begin_talkspurt(jitter, frame->sequence);
        ahead = 0;
    }
    int64_t place = jitter->next_place + ahead;
    if (ahead >= 0 && slot_of(jitter, ahead)->is_held) return false;
    jitter->transits_ms[jitter->arrivals++ % MW_JITTER_HISTORY] = now_ms - place * MW_VOICE_FRAME_MS;
    if (ahead < 0) {
        /* Until playing starts, the talkspurt can still grow at its front. */
        if (jitter->state == MW_JITTER_PLAYING || jitter->newest_place - place >= MW_JITTER_FRAMES) return false;
        move(jitter, ahead);
        ahead = 0;
    }
    if (place > jitter->newest_place) jitter->newest_place = place;
    mw_jitter_slot *slot = slot_of(jitter, ahead);
    slot->is_held = true;
    slot->is_end = frame->is_end;
    slot->size = (uint16_t)frame->payload.size;
    if (slot->size) memcpy(slot->payload, frame->payload.data, slot->size);
    return true;
}

/* Returns 1 to skip a frame, -1 to insert one, or 0. */
static int choose_correction(mw_jitter *jitter, int64_t excess_ms, bool is_pause) {
    bool can_skip = jitter->newest_place > jitter->next_place;
    if (jitter->arrivals < ENOUGH_ARRIVALS || llabs(excess_ms) <= TOLERANCE_MS || (excess_ms > 0 && !can_skip)) {
        jitter->postponed = 0;
        return 0;
    }
    if (!is_pause && llabs(excess_ms) <= URGENT_MS && ++jitter->postponed < MAX_POSTPONED) return 0;
    jitter->postponed = 0;
    return excess_ms > 0 ? 1 : -1;
}

static mw_play take_next(mw_jitter *jitter, int64_t now_ms, mw_bytes *payload) {
    mw_jitter_slot *slot = slot_of(jitter, 0), *following = slot_of(jitter, 1);
    mw_play play = slot->is_held ? MW_PLAY_FRAME : following->is_held ? MW_PLAY_RECOVERED : MW_PLAY_CONCEALED;
    if (play == MW_PLAY_FRAME) *payload = (mw_bytes){slot->payload, slot->size};
    if (play == MW_PLAY_RECOVERED) *payload = (mw_bytes){following->payload, following->size};
    bool is_end = slot->is_held && slot->is_end;
    jitter->misses = slot->is_held || jitter->misses == MAX_MISSES ? 0 : jitter->misses + 1;
    slot->is_held = false;
    move(jitter, 1);
    if (jitter->newest_place < jitter->next_place && (is_end || jitter->misses == MAX_MISSES)) {
        jitter->state = MW_JITTER_IDLE;
        jitter->stragglers_until_ms = is_end ? now_ms + STRAGGLER_MS : 0;
    } else if (is_end) { /* the next talkspurt is here already, and the pause before it is no loss */
        while (!slot_of(jitter, 0)->is_held) move(jitter, 1);
        jitter->state = MW_JITTER_WAITING;
    }
    return play;
}

mw_play mw_jitter_get(mw_jitter *jitter, int64_t now_ms, bool is_pause, mw_bytes *payload) {
    *payload = (mw_bytes){0};
    if (jitter->state == MW_JITTER_IDLE) return MW_PLAY_NOTHING;
    int64_t excess_ms = now_ms - aim_ms(jitter);
    if (jitter->state == MW_JITTER_WAITING && excess_ms < 0) return MW_PLAY_NOTHING;
    jitter->state = MW_JITTER_PLAYING;
    int correction = choose_correction(jitter, excess_ms, is_pause);
    if (correction < 0) return MW_PLAY_INSERTED;
    if (correction > 0) {
        slot_of(jitter, 0)->is_held = false;
        move(jitter, 1);
    }
    return take_next(jitter, now_ms, payload);
}
