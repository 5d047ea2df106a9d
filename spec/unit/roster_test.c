#include "peer/roster.h"
#include "unit.h"

/* In how many of 20 seconds the first player hears of pings, if all of them keep changing. */
static int count_rounds(uint32_t players) {
    mw_conn conn = {0};
    mw_peer listener = {.conn = &conn, .sealed = true}, other = {.conn = &conn};
    mw_roster roster = {0};
    for (uint32_t id = 1; id <= players; id++)
        assert_true(mw_roster_join(&roster, id, BYTES("Ada"), id == 1 ? &listener : &other));
    int rounds = 0;
    for (int second = 0; second < 20; second++) {
        conn.round_trip_ms = conn.round_trip_ms * 3 / 2 + 10;
        mw_buf_clear(&listener.preface);
        mw_roster_share_pings(&roster);
        rounds += listener.preface.size > 0;
        assert_int_equal(mw_roster_player(&roster, players)->ping_ms, conn.round_trip_ms);
    }
    mw_buf_free(&listener.preface);
    mw_roster_free(&roster);
    return rounds;
}

TEST(a_crowd_hears_of_pings_less_often) {
    assert_int_equal(count_rounds(31), 20);
    assert_int_equal(count_rounds(32), 10);
    assert_int_equal(count_rounds(128), 4);
    assert_int_equal(count_rounds(500), 4);
}

/* How many ticks at 30 Hz the first player waits to hear that the last has joined. */
static int count_ticks(uint32_t players) {
    mw_peer listener = {.sealed = true}, other = {0};
    mw_roster roster = {0};
    for (uint32_t id = 1; id <= players; id++)
        assert_true(mw_roster_join(&roster, id, BYTES("Ada"), id == 1 ? &listener : &other));
    int ticks = 0;
    for (; !listener.preface.size; ticks++) mw_roster_share_news(&roster, 30);
    mw_buf_free(&listener.preface);
    mw_roster_free(&roster);
    return ticks;
}

TEST(a_crowd_hears_of_joins_within_a_second) {
    assert_int_equal(count_ticks(63), 1);
    assert_int_equal(count_ticks(64), 2);
    assert_int_equal(count_ticks(4000), 30);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_crowd_hears_of_pings_less_often),
        cmocka_unit_test(a_crowd_hears_of_joins_within_a_second),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
