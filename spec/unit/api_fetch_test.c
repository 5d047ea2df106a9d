/* `mw.fetch` in a game that embeds the server, against a socket on loopback. */
#include <stdio.h>
#include <string.h>

#ifdef _WIN32
#include <ws2tcpip.h>
#define poll WSAPoll
#define close closesocket
#else
#include <arpa/inet.h>
#include <poll.h>
#include <unistd.h>
typedef int SOCKET;
#endif

#include "moonwire.h"
#include "unit.h"

#define MS 1000000ULL
#define PATIENCE_MS 25000 /* less than a request's own time limit */

static mw_node *server;
static uint64_t now_ns;
static SOCKET listener;
static char entry[32];

static int start(void **state) {
    (void)state;
#ifdef _WIN32
    assert_int_equal(WSAStartup(MAKEWORD(2, 2), &(WSADATA){0}), 0);
#endif
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    listener = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(listener, (struct sockaddr *)&address, size), 0);
    assert_int_equal(listen(listener, 1), 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &size), 0);
    (void)snprintf(entry, sizeof entry, "127.0.0.1:%d", ntohs(address.sin_port));
    mw_value *options = mw_put(mw_new_table(), "mods", mw_new_string("spec/unit/mods"));
    mw_put(options, "budget", mw_new_int(10000));
    mw_put(options, "fetch", mw_put(mw_new_table(), "yard", mw_append(mw_new_table(), mw_new_string(entry))));
    server = mw_create();
    assert_int_equal(mw_serve(server, options, NULL), MW_OK);
    return 0;
}

static int stop(void **state) {
    (void)state;
    mw_destroy(server);
    return close(listener);
}

/* Updates the server for a millisecond. Returns whether the socket can be read. */
static bool step(SOCKET descriptor) {
    mw_update(server, now_ns += MS);
    return poll(&(struct pollfd){descriptor, POLLIN}, 1, 1) > 0;
}

static void await_readable(SOCKET descriptor) {
    for (int waited_ms = 0; !step(descriptor); waited_ms++) assert_true(waited_ms < PATIENCE_MS);
}

static void await_line(const char *line) {
    for (int waited_ms = 0; waited_ms < PATIENCE_MS; waited_ms++, step(listener)) {
        for (mw_value *event; (event = mw_poll(server));) {
            bool is_found = strcmp(mw_to_string(mw_get(event, "text"), NULL), line) == 0;
            mw_free(event);
            if (is_found) return;
        }
    }
    fail_msg("the log never said \"%s\"", line);
}

/* Has the mod make a request, and returns its connection once the request has been read. */
static SOCKET receive_request(void) {
    char text[1024] = "";
    (void)snprintf(text, sizeof text,
                   "eval yard mw.task(function() local response, denial = mw.fetch { url = 'http://%s/a' } "
                   "mw.log.info(response and response.body or denial.reason) end)",
                   entry);
    assert_int_equal(mw_ctl(server, text, NULL), MW_OK);
    await_readable(listener);
    SOCKET connection = accept(listener, NULL, NULL);
    await_readable(connection);
    assert_true(recv(connection, text, sizeof text, 0) > 16);
    assert_memory_equal(text, "GET /a HTTP/1.1\r", 16);
    return connection;
}

static void gets_a_response(void **state) {
    (void)state;
    static const char response[] = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello";
    SOCKET connection = receive_request();
    assert_int_equal(send(connection, response, sizeof response - 1, 0), sizeof response - 1);
    await_line("hello");
    close(connection);
}

static void hangs_up_when_the_time_is_over(void **state) {
    (void)state;
    SOCKET connection = receive_request();
    for (int seconds = 0; seconds < 30; seconds++) mw_update(server, now_ns += 1000 * MS);
    await_line("timeout");
    await_readable(connection);
    assert_int_equal(recv(connection, &(char){0}, 1, 0), 0);
    close(connection);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gets_a_response),
        cmocka_unit_test(hangs_up_when_the_time_is_over),
    };
    return cmocka_run_group_tests(tests, start, stop);
}
