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

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_crowd_hears_of_pings_less_often)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
