/* client_predicts ADDRESS plays spec/unit/predicted_mods with libmoonwire-client, on a connection with 200 ms of lag.
 */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "moonwire.h"

#define LAG_MS 200

static uint64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* Updates until an event of this type comes. False if the connection ends first. */
static int await(mw_node *node, const char *type) {
    int is_found = 0;
    while (!is_found && mw_is_connected(node)) {
        nanosleep(&(struct timespec){.tv_nsec = (long)mw_update(node, now_ms() * 1000000)}, NULL);
        for (mw_value *event; (event = mw_poll(node)); mw_free(event))
            is_found |= strcmp(mw_to_string(mw_get(event, "type"), NULL), type) == 0;
    }
    return is_found;
}

static int play(mw_node *node, const char *address) {
    mw_value *options = mw_put(mw_new_table(), "address", mw_new_string(address)), *at;
    mw_put(mw_put(options, "lag", mw_new_int(LAG_MS)), "loss", mw_new_float(0.05));
    uint64_t cart, due = 0;
    if (mw_join(node, mw_put(options, "budget", mw_new_int(10000)), NULL) || !await(node, "ready")) return 1;
    uint64_t asked_ms = now_ms();
    if (mw_request(node, "plant", NULL, NULL) || !await(node, "answer")) return 1;
    printf("lagged: %d\n", now_ms() - asked_ms >= LAG_MS);
    if (mw_find(node, "Cart", mw_new_string("own"), &cart) || mw_inputs_due(node, "roll", &due)) return 1;
    if (mw_input(node, "roll", mw_put(mw_new_table(), "by", mw_new_int(2))) || mw_smooth(node, cart, "at", &at))
        return 1;
    printf("due: %d, timed: %d, at: %g\n", due > 0, mw_now(node) > 0, mw_to_float(mw_get(at, "x")));
    mw_free(at);
    return 0;
}

int main(int argc, char **argv) {
    mw_node *node = mw_create();
    int status = argc < 2 || play(node, argv[1]);
    if (status) puts(mw_error(node));
    mw_destroy(node);
    return status;
}
