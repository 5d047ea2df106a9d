/* The carrier of --lag, --jitter and --loss, over one that only counts, and on a clock that the test moves. */
#include "base/limits.h"
#include "link/route_lag.h"
#include "unit.h"

#define MS MW_NS_PER_MS

static uint64_t now_ns;
static uint32_t arriving, sent, last_sent, overtaken;
static const mw_route ROUTE = {.call = 7};

static uint64_t read_clock(void) {
    return now_ns;
}

static bool give(mw_carrier *carrier, mw_datagram *datagram) {
    (void)carrier;
    static uint8_t data[] = "in";
    if (!arriving) return false;
    arriving--;
    *datagram = (mw_datagram){ROUTE, data, sizeof data};
    return true;
}

static void take(mw_carrier *carrier, const mw_route *route, const void *data, size_t size) {
    (void)carrier;
    uint32_t number;
    assert_true(mw_same_route(route, &ROUTE) && size == sizeof number);
    memcpy(&number, data, size);
    overtaken += sent++ && number < last_sent;
    last_sent = number;
}

static void do_nothing(mw_carrier *carrier) {
    (void)carrier;
}

static const mw_carrier_ops OPS = {give, take, do_nothing, do_nothing};
static mw_carrier inner = {&OPS, read_clock};

/* Opens a carrier, and gives it this many datagrams in each direction. */
static mw_carrier *open_with(mw_lag lag, uint32_t count) {
    mw_carrier *carrier = mw_lag_carrier_open(&inner, lag);
    sent = overtaken = 0;
    arriving = count;
    for (uint32_t i = 0; i < count; i++) carrier->ops->send(carrier, &ROUTE, &i, sizeof i);
    return carrier;
}

/* Polls and flushes after this time, and returns how many datagrams came. */
static uint32_t update(mw_carrier *carrier, uint64_t after_ns) {
    uint32_t count = 0;
    now_ns += after_ns;
    for (mw_datagram datagram; carrier->ops->receive(carrier, &datagram); count++) {
        assert_true(mw_same_route(&datagram.route, &ROUTE));
        assert_string_equal((char *)datagram.data, "in");
    }
    carrier->ops->flush(carrier);
    return count;
}

static void is_not_there_when_off(void **state) {
    (void)state;
    assert_ptr_equal(mw_lag_carrier_open(&inner, (mw_lag){0}), &inner);
}

static void delays_both_ways_and_says_when_to_wake(void **state) {
    (void)state;
    mw_carrier *carrier = open_with((mw_lag){75000}, 10);
    assert_int_equal(update(carrier, 0), 0);
    assert_int_equal(update(carrier, 74 * MS), 0);
    assert_true(sent == 0 && carrier->wake_ns == MS);
    assert_int_equal(update(carrier, MS), 10);
    assert_true(sent == 10 && overtaken == 0 && carrier->wake_ns == 0);
    carrier->ops->close(carrier);
}

static void reorders_within_its_jitter(void **state) {
    (void)state;
    mw_carrier *carrier = open_with((mw_lag){75000, 20000}, 1000);
    update(carrier, 0);
    assert_int_equal(update(carrier, 55 * MS - 1), 0);
    uint32_t early = update(carrier, 20 * MS + 1);
    assert_in_range(early, 400, 600);
    assert_in_range(sent, 400, 600);
    assert_int_equal(early + update(carrier, 20 * MS), 1000);
    assert_true(sent == 1000 && overtaken > 100);
    carrier->ops->close(carrier);
}

static void loses_its_share_each_way(void **state) {
    (void)state;
    mw_carrier *carrier = open_with((mw_lag){.loss = 0.25}, 4000);
    assert_in_range(update(carrier, 0), 2800, 3200);
    assert_in_range(sent, 2800, 3200);
    carrier->ops->close(carrier);
}

static void sends_the_rest_when_it_is_closed(void **state) {
    (void)state;
    mw_carrier *carrier = open_with((mw_lag){75000}, 3);
    update(carrier, 0);
    carrier->ops->close(carrier);
    assert_int_equal(sent, 3);
}

/* Datagrams that `--lag` and `--jitter` hold back */
static void drops_what_it_has_no_room_for(void **state) {
    (void)state;
    mw_carrier *carrier = open_with((mw_lag){1000}, 4097);
    while (arriving) update(carrier, 0);
    assert_int_equal(update(carrier, MS), 4096);
    assert_true(sent == 4096 && last_sent == 4095);
    carrier->ops->close(carrier);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_not_there_when_off),
        cmocka_unit_test(delays_both_ways_and_says_when_to_wake),
        cmocka_unit_test(reorders_within_its_jitter),
        cmocka_unit_test(loses_its_share_each_way),
        cmocka_unit_test(sends_the_rest_when_it_is_closed),
        cmocka_unit_test(drops_what_it_has_no_room_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
