#include <sodium.h>

#include "link/reset.h"
#include "os/clock.h"
#include "unit.h"

static size_t sent;

static void count_datagram(mw_carrier *carrier, const mw_route *route, const void *data, size_t size) {
    (void)carrier, (void)route, (void)data, (void)size;
    sent++;
}

/* Resets for lost connections */
TEST(a_server_sends_ten_thousand_resets_a_second) {
    mw_carrier carrier = {&(mw_carrier_ops){.send = count_datagram}};
    mw_transport net = {.carrier = &carrier};
    for (size_t second = 1; second <= 2; second++) {
        net.link.now_ns = second * MW_NS_PER_S;
        for (int i = 0; i < 10001; i++)
            assert_true(mw_reset_if_unknown(&net, &(mw_datagram){.size = 8}, &(mw_screened){.tag = 1}));
        assert_int_equal(sent, second * 10000);
        assert_int_equal(net.link.ignored[MW_IGNORED_FLOOD], second);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_server_sends_ten_thousand_resets_a_second)};
    return sodium_init() < 0 || cmocka_run_group_tests(tests, NULL, NULL);
}
