#include "base/limits.h"
#include "base/ticker.h"
#include "client/clock.h"
#include "unit.h"

TEST(ticks_do_not_drift_however_late_each_wake_is) {
    mw_ticker ticker = {0};
    uint64_t seed = 1, ticks = 0, skipped, start = (1ULL << 32) * MW_NS_PER_MS - MW_NS_PER_S;
    uint64_t end = start + 3600 * MW_NS_PER_S;
    for (uint64_t now = start; now < end;
         now = mw_ticker_deadline_ns(&ticker) + next_random(&seed) % (60 * MW_NS_PER_MS)) {
        ticks += mw_ticker_due(&ticker, 30, now, &skipped);
        assert_int_equal(skipped, 0);
    }
    ticks += mw_ticker_due(&ticker, 30, end, &skipped);
    assert_int_equal(ticks, 30 * 3600 + 1);
}

TEST(a_tick_is_due_at_its_deadline_and_not_before) {
    mw_ticker ticker = {0};
    uint64_t skipped;
    assert_int_equal(mw_ticker_due(&ticker, 30, 7, &skipped), 1);
    for (int i = 0; i < 100; i++) {
        uint64_t deadline = mw_ticker_deadline_ns(&ticker);
        assert_int_equal(mw_ticker_due(&ticker, 30, deadline - 1, &skipped), 0);
        assert_int_equal(mw_ticker_due(&ticker, 30, deadline, &skipped), 1);
    }
}

TEST(catching_up_is_bounded_and_the_rest_is_reported) {
    mw_ticker ticker = {0};
    uint64_t skipped;
    mw_ticker_due(&ticker, 20, 0, &skipped);
    assert_int_equal(mw_ticker_due(&ticker, 20, MW_NS_PER_S, &skipped), MW_MAX_CATCH_UP_TICKS);
    assert_int_equal(skipped, 20 - MW_MAX_CATCH_UP_TICKS);
    assert_int_equal(mw_ticker_deadline_ns(&ticker), 1050 * MW_NS_PER_MS);
}

TEST(a_clients_clock_ignores_one_delay_and_never_runs_backwards) {
    mw_follower clock = {0};
    mw_follower_report(&clock, 100, 1);
    assert_true(mw_follower_read(&clock, 2) == 101);
    mw_follower_report(&clock, 101.5, 3);
    assert_true(mw_follower_read(&clock, 3) > 101.95);
    mw_follower_report(&clock, 90, 4); /* the server stalled */
    assert_true(mw_follower_read(&clock, 4) > 101.95);
    assert_true(mw_follower_read(&clock, 24) == 110);
}

TEST(a_clients_clock_slews_back_after_a_stall_of_any_length) {
    for (int tenths = 2; tenths <= 100; tenths += 7) {
        double stall_s = tenths / 10.0, last_s = 0;
        mw_follower clock = {0};
        for (int step = 0; step <= 3000; step++) {
            double local_s = step / 100.0;
            if (step % 100 == 0 && (step == 0 || local_s > stall_s))
                mw_follower_report(&clock, 100 + local_s - (step ? stall_s : 0), local_s);
            double now_s = mw_follower_read(&clock, local_s);
            assert_true(now_s - last_s > 0.0024);
            last_s = now_s;
        }
        assert_true(last_s - (130 - stall_s) < 0.001 && last_s >= 130 - stall_s - 1e-9);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ticks_do_not_drift_however_late_each_wake_is),
        cmocka_unit_test(a_tick_is_due_at_its_deadline_and_not_before),
        cmocka_unit_test(catching_up_is_bounded_and_the_rest_is_reported),
        cmocka_unit_test(a_clients_clock_ignores_one_delay_and_never_runs_backwards),
        cmocka_unit_test(a_clients_clock_slews_back_after_a_stall_of_any_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
