#include "scene.h"

#include <stdio.h>
#include <stdlib.h>

#include "../support/inject.h"

#define TICK_NS (MW_NS_PER_S / 30 + 1)
#define COUNTERS 32768

/* The compiler cannot instrument Lua, so a hook tells libFuzzer which line of the trusted VM followed which. */
__attribute__((used, section("__libfuzzer_extra_counters"))) static uint8_t counters[COUNTERS];

__attribute__((no_sanitize("address", "undefined"))) static void count_line(lua_State *L, lua_Debug *event) {
    (void)L;
    static unsigned last;
    counters[(last * 409 + (unsigned)event->currentline) % COUNTERS] = 1;
    last = (unsigned)event->currentline;
}

void scene_trace(mw_node *node) {
    lua_sethook(node->core->script.instances[MW_TRUSTED]->vm.L, count_line, LUA_MASKLINE, 0);
}

_Noreturn void scene_fail(mw_bytes why) {
    (void)fprintf(stderr, "a finding: %.*s\n", (int)why.size, (const char *)why.data);
    abort();
}

void scene_require(bool condition, const char *what) {
    if (!condition) scene_fail(mw_bytes_of(what));
}

mw_bytes scene_call(mw_node *node, const char *entry, mw_bytes argument) {
    static mw_buf in, out;
    mw_buf_clear(&in);
    mw_value_write_string(&in, argument);
    if (mw_node_call(node, entry, mw_buf_bytes(&in), &out) != MW_OK) scene_fail(mw_buf_bytes(&out));
    mw_reader result = mw_reader_of(mw_buf_bytes(&out));
    return mw_read_byte(&result) == MW_TAG_STRING ? mw_read_blob(&result, SIZE_MAX) : MW_NO_BYTES;
}

static mw_node *scene_node(void) {
    mw_node *node = mw_create();
    mw_buf error = {0};
    if (!inject(node, "spec/fuzz/targets.lua", &error)) scene_fail(mw_buf_bytes(&error));
    return node;
}

void scene_step(scene *self) {
    self->now_ns += TICK_NS;
    mw_node *nodes[] = {self->server, self->client};
    for (size_t i = 0; i < 2; i++) {
        if (nodes[i]) mw_update(nodes[i], self->now_ns);
        if (nodes[i] && nodes[i]->core->state.has_notices) scene_call(nodes[i], "require_no_fault", MW_NO_BYTES);
    }
}

static void play(scene *self) {
    scene_call(self->client, "begin_client", MW_NO_BYTES);
    scene_require(mw_node_pair(self->server, self->client, 0), "no link");
    for (int step = 0; step < 24; step++) {
        scene_step(self);
        if (step >= 12) scene_call(self->client, "play", MW_NO_BYTES);
    }
}

void scene_open(scene *self, bool with_client) {
    *self = (scene){scene_node(), with_client ? scene_node() : NULL, MW_NS_PER_S};
    scene_call(self->server, "begin_server", MW_NO_BYTES);
    if (with_client) play(self);
    scene_trace(self->server);
    if (with_client) scene_trace(self->client);
}

void scene_close(scene *self) {
    mw_destroy(self->client);
    mw_destroy(self->server);
    *self = (scene){0};
}
