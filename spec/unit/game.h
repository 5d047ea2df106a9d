/* A game with a server and a client, for the tests of moonwire.h. */
#pragma once

#include <string.h>

#include "moonwire.h"
#include "unit.h"

#define OK(call) assert_int_equal(call, MW_OK)
#define FAILS(node, call, result, part) (assert_int_equal(call, result), assert_says(mw_error(node), part))

static mw_node *server, *client;
static uint64_t now_ns;

static inline void assert_says(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("\"%s\" does not say \"%s\"", text, part);
}

static inline const char *text_of(const mw_value *table, const char *key) {
    return mw_to_string(mw_get(table, key), NULL);
}

static inline mw_value *with(const char *key, mw_value *value) {
    return mw_put(mw_new_table(), key, value);
}

static inline void step(int ticks) {
    for (int i = 0; i < 2 * ticks; i++) {
        mw_update(server, now_ns += 1000000000 / 60);
        mw_update(client, now_ns);
    }
}

/* Skips other events, and steps until one of this type comes. The last one is freed. */
static inline const mw_value *await(mw_node *node, const char *type) {
    static mw_value *event;
    for (int ticks = 0; ticks < 100; ticks++, step(1)) {
        for (mw_free(event); (event = mw_poll(node)); mw_free(event)) {
            if (strcmp(text_of(event, "level"), "error") == 0) fail_msg("%s", text_of(event, "text"));
            if (strcmp(text_of(event, "type"), type) == 0) return event;
        }
    }
    fail_msg("no %s came", type);
    return NULL;
}

static inline int stop(void **state) {
    (void)state;
    mw_destroy(client);
    mw_destroy(server);
    return 0;
}
