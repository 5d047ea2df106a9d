/* A track's memory is bounded even when time stands still, as it does for a client whose server says so. */
#include <stdlib.h>

#include "unit.h"
#include "world/track.h"

/* Past values of one field, for smoothing or rewind */
TEST(the_oldest_points_are_forgotten) {
    mw_track track = {.period_s = 0.05};
    for (uint32_t value = 1; value <= 1025; value++) {
        mw_track_add(&track, 1, (mw_bytes){(const uint8_t *)&value, sizeof value});
        uint32_t oldest = value <= 1024 ? 1 : 2;
        assert_int_equal(track.points.count, value - oldest + 1);
        assert_memory_equal(mw_track_value(&track, 0).data, &oldest, sizeof oldest);
    }
    mw_track_clear(&track);
    free(track.points.items);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_oldest_points_are_forgotten)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
