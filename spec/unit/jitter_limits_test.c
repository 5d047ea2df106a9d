/* The jitter buffer, and the mixer's limits. Neither needs Opus until something is decoded. */
#include <string.h>

#include "audio/mixer.h"
#include "unit.h"

/* A link and a listener. Each frame's payload is its number. */
typedef struct {
    mw_jitter jitter;
    int64_t now_ms, next_get_ms;
    int counts[MW_PLAY_COUNT];
    int last;         /* the number of the frame that was played last */
    int64_t delay_ms; /* from when that frame was sent */
} listener;

#define FIRST_SEQUENCE 65500 /* so that it wraps */

static bool put(listener *self, int number, bool is_end) {
    mw_voice_frame frame = {.sequence = (uint16_t)(FIRST_SEQUENCE + number), .is_end = is_end};
    frame.payload = (mw_bytes){(const uint8_t *)&number, sizeof number};
    return mw_jitter_put(&self->jitter, &frame, self->now_ms);
}

static void pass_time(listener *self, int64_t until_ms) {
    for (; self->now_ms < until_ms; self->now_ms++) {
        if (self->now_ms < self->next_get_ms) continue;
        mw_bytes payload;
        mw_play play = mw_jitter_get(&self->jitter, self->now_ms, false, &payload);
        if (play == MW_PLAY_NOTHING) continue;
        self->counts[play]++;
        self->next_get_ms = self->now_ms + MW_VOICE_FRAME_MS;
        if (!payload.size) continue;
        int number;
        memcpy(&number, payload.data, sizeof number);
        number -= play == MW_PLAY_RECOVERED;
        assert_true(number > self->last);
        self->last = number;
        self->delay_ms = self->now_ms - (int64_t)number * MW_VOICE_FRAME_MS;
    }
}

/* Sends the next frames in real time. Each takes from 0 to `jitter_ms`, unless it is lost. */
static void stream(listener *self, int first, int count, size_t jitter_ms, size_t loss_percent) {
    int64_t arrivals_ms[500];
    uint64_t seed = 1;
    for (int i = 0; i < count; i++) {
        arrivals_ms[i] = (int64_t)(first + i) * MW_VOICE_FRAME_MS + (int64_t)random_below(&seed, jitter_ms + 1);
        if (random_below(&seed, 100) < loss_percent) arrivals_ms[i] = -1;
    }
    while (self->now_ms < (int64_t)(first + count) * MW_VOICE_FRAME_MS) {
        for (int i = 0; i < count; i++) {
            if (arrivals_ms[i] == self->now_ms) put(self, first + i, false);
        }
        pass_time(self, self->now_ms + 1);
    }
}

TEST(orders_frames_and_recovers_or_conceals_the_missing) {
    listener self = {.last = -1};
    const int arrivals[] = {1, 0, 3, 7, 6};
    for (size_t i = 0; i < 5; i++) assert_true(put(&self, arrivals[i], arrivals[i] == 7));
    assert_false(put(&self, 3, false));
    pass_time(&self, 200);
    assert_int_equal(self.last, 7);
    assert_int_equal(self.counts[MW_PLAY_FRAME], 5);
    assert_int_equal(self.counts[MW_PLAY_RECOVERED], 2);
    assert_int_equal(self.counts[MW_PLAY_CONCEALED], 1);
    assert_false(put(&self, 4, false)); /* a straggler */
    assert_int_equal(self.jitter.state, MW_JITTER_IDLE);
}

TEST(follows_the_jitter_up_and_down) {
    listener self = {.last = -1};
    stream(&self, 0, 200, 0, 0);
    assert_in_range(self.delay_ms, 8, 32);
    stream(&self, 200, 200, 150, 0);
    assert_in_range(self.delay_ms, 130, 180);
    stream(&self, 400, 200, 0, 0);
    assert_in_range(self.delay_ms, 8, 32);
}

TEST(waits_long_enough_for_fec) {
    listener self = {.last = -1};
    stream(&self, 0, 500, 40, 10);
    assert_in_range(self.counts[MW_PLAY_RECOVERED], 30, 70);
    assert_in_range(self.counts[MW_PLAY_CONCEALED], 1, 15);
    assert_in_range(self.counts[MW_PLAY_INSERTED], 0, 2);
    assert_in_range(self.delay_ms, 40, 70);
}

TEST(ends_a_talkspurt_whose_last_frame_was_lost) {
    listener self = {.last = -1};
    stream(&self, 0, 20, 0, 0);
    pass_time(&self, 2000);
    assert_int_equal(self.counts[MW_PLAY_CONCEALED], 10);
    stream(&self, 100, 20, 0, 0);
    assert_int_equal(self.counts[MW_PLAY_CONCEALED], 10);
    assert_in_range(self.delay_ms, 8, 32);
}

TEST(conceals_nothing_between_two_close_talkspurts) {
    listener self = {.last = -1};
    assert_true(put(&self, 0, true) && put(&self, 4, true));
    pass_time(&self, 300);
    assert_int_equal(self.counts[MW_PLAY_FRAME], 2);
    assert_int_equal(self.counts[MW_PLAY_CONCEALED] + self.counts[MW_PLAY_RECOVERED], 0);
}

/* Voice waiting to be played */
TEST(starts_afresh_when_it_overflows) {
    for (int count = MW_JITTER_FRAMES; count <= MW_JITTER_FRAMES + 1; count++) {
        listener self = {.last = -1};
        for (int number = 0; number < count; number++) assert_true(put(&self, number, false));
        int held = 0;
        for (int i = 0; i < MW_JITTER_FRAMES; i++) held += self.jitter.slots[i].is_held;
        assert_int_equal(held, count == 32 ? 32 : 1);
    }
}

/* Speakers that a client mixes */
TEST(gives_a_new_speaker_only_the_stream_of_a_silent_one) {
    mw_mixer mixer = {0};
    for (uint32_t id = 1; id <= 33; id++) mw_mixer_put(&mixer, &(mw_voice_frame){id, .is_end = id == 5}, 0);
    assert_non_null(mw_mixer_find(&mixer, 32));
    assert_null(mw_mixer_find(&mixer, 33));
    mw_mixer_find(&mixer, 5)->gain = 1;
    mw_mixer_put(&mixer, &(mw_voice_frame){33}, 0.2);
    assert_null(mw_mixer_find(&mixer, 5));
    assert_true(mw_mixer_find(&mixer, 33)->gain == 0);
    mw_mixer_free(&mixer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(orders_frames_and_recovers_or_conceals_the_missing),
        cmocka_unit_test(follows_the_jitter_up_and_down),
        cmocka_unit_test(waits_long_enough_for_fec),
        cmocka_unit_test(ends_a_talkspurt_whose_last_frame_was_lost),
        cmocka_unit_test(conceals_nothing_between_two_close_talkspurts),
        cmocka_unit_test(starts_afresh_when_it_overflows),
        cmocka_unit_test(gives_a_new_speaker_only_the_stream_of_a_silent_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
