#include "link/route.h"
#include "os/thread.h"
#include "unit.h"

#define MOST_IN_A_FLUSH 180 /* more than are sent directly, and few enough for any receive buffer */
#define PATIENCE_MS 10000

static mw_carrier *listen_on_loopback(void) {
    mw_carrier *carrier = mw_udp_open(&(mw_addresses){.items = {{{MW_IPV4_PREFIX, 127, 0, 0, 1}}}, .count = 1});
    assert_non_null(carrier);
    return carrier;
}

static void send_numbers(mw_carrier *from, const mw_carrier *to, uint64_t *next, size_t count) {
    mw_route route = {.udp.remote = {{MW_IPV4_PREFIX, 127, 0, 0, 1}, .port = to->port}};
    for (; count > 0; count--, ++*next) from->ops->send(from, &route, next, sizeof *next);
}

/* Loopback may hand datagrams from two cores over in either order, so this checks only that each comes once. */
static void expect_numbers(mw_carrier *carrier, uint64_t first, uint64_t end) {
    bool has_come[2 * MOST_IN_A_FLUSH] = {false};
    mw_datagram datagram;
    for (uint64_t left = end - first, waited_ms = 0; left > 0;) {
        if (!carrier->ops->receive(carrier, &datagram)) {
            assert_true(waited_ms++ < PATIENCE_MS);
            mw_sleep_ms(1);
            continue;
        }
        uint64_t number;
        assert_int_equal(datagram.size, sizeof number);
        memcpy(&number, datagram.data, sizeof number);
        assert_in_range(number, first, end - 1);
        assert_false(has_come[number - first]);
        has_come[number - first] = true;
        left--;
    }
}

TEST(every_datagram_leaves_once_whichever_thread_sends_it) {
    mw_carrier *server = listen_on_loopback(), *client = listen_on_loopback();
    for (uint64_t round = 0, seed = 1, next = 0; round < 200; round++) {
        uint64_t first = next;
        send_numbers(server, client, &next, random_below(&seed, MOST_IN_A_FLUSH));
        server->ops->flush(server);
        send_numbers(server, client, &next, random_below(&seed, 20)); /* the thread may be busy still */
        server->ops->flush(server);
        expect_numbers(client, first, next);
    }
    server->ops->close(server);
    client->ops->close(client);
}

TEST(closing_sends_what_the_thread_has_not) {
    mw_carrier *server = listen_on_loopback(), *client = listen_on_loopback();
    uint64_t next = 0;
    send_numbers(server, client, &next, MOST_IN_A_FLUSH);
    server->ops->close(server);
    expect_numbers(client, 0, next);
    client->ops->close(client);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_datagram_leaves_once_whichever_thread_sends_it),
        cmocka_unit_test(closing_sends_what_the_thread_has_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
