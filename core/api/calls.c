/* The functions of moonwire.h that take a node. Each calls the entry of lua/moonwire/node/game.lua with its name. */
#include <stdlib.h>

#include "api/tree.h"
#include "node/node.h"

typedef struct {
    mw_game_fn function;
    void *user;
} game_function;

/* A node as a game has it. */
typedef struct {
    mw_node node;
    mw_buf error;
    mw_value *events;
    size_t next_event;
    MW_VEC(game_function) functions;
} embedded;

enum { ACTS, READS }; /* only one that reads may run inside a game's function */

static mw_result fail(mw_node *node, mw_result result, mw_bytes message) {
    mw_buf *error = &((embedded *)node)->error;
    mw_buf_clear(error);
    mw_write_raw(error, message);
    mw_write_byte(error, 0);
    return result;
}

static mw_result fail_plainly(mw_node *node, mw_result result) {
    static const char *const messages[] = {
        [MW_NO_MEMORY] = "not enough memory",
        [MW_MALFORMED] = "a value has an id of 0, a NULL key or item, a part in what is no table, or over 32 levels",
        [MW_BUSY] = "a game's function may only read and bind entities",
    };
    return node ? fail(node, result, mw_bytes_of(messages[result])) : result;
}

/* Takes the arguments. An entry returns its result, or nil and why there is no such thing. */
static mw_result call(mw_node *node, const char *entry, int kind, mw_value **arguments, size_t count, mw_value **out) {
    mw_result result = !node ? MW_MALFORMED : node->in_game_function && kind == ACTS ? MW_BUSY : MW_OK;
    mw_buf encoded = {0}, answer = {0};
    mw_value_write_string(&encoded, mw_bytes_of(entry));
    for (size_t i = 0; i < count; i++) {
        if (result == MW_OK) result = mw_tree_encode(arguments[i], &encoded);
        mw_free(arguments[i]);
    }
    if (result == MW_OK)
        result = encoded.failed ? MW_NO_MEMORY : mw_node_call(node, "game", mw_buf_bytes(&encoded), &answer);
    mw_value *results = result == MW_OK ? mw_tree_decode(mw_buf_bytes(&answer)) : NULL;
    if (results) result = results->failure;

    if (result == MW_FAILED) fail(node, result, mw_buf_bytes(&answer));
    else if (result != MW_OK) fail_plainly(node, result);
    else if (mw_at(results, 1)) result = fail(node, MW_NOT_FOUND, mw_bytes_of(mw_to_string(mw_at(results, 1), NULL)));
    if (out) *out = result == MW_OK ? mw_tree_take(results, 0) : NULL;
    mw_free(results);
    mw_buf_free(&encoded);
    mw_buf_free(&answer);
    return result;
}

#define ARGUMENTS(...) (mw_value *[]){__VA_ARGS__}, sizeof((mw_value *[]){__VA_ARGS__}) / sizeof(mw_value *)

/* For an entry whose result is an integer or an entity. */
static mw_result call_for_number(mw_node *node, const char *entry, int kind, mw_value **arguments, size_t count,
                                 uint64_t *out) {
    mw_value *value;
    mw_result result = call(node, entry, kind, arguments, count, &value);
    if (out) *out = value ? (uint64_t)value->integer : 0;
    mw_free(value);
    return result;
}

static bool run_game_function(void *context, size_t number, mw_bytes arguments, mw_buf *out) {
    embedded *self = context;
    game_function found = self->functions.items[number];
    mw_value *list = mw_tree_decode(arguments), *value = NULL;
    self->node.in_game_function = true;
    mw_result result = list->failure ? list->failure : found.function(found.user, list, &value);
    self->node.in_game_function = false;
    mw_buf_clear(out);
    bool encoded = mw_tree_encode(value, out) == MW_OK;
    mw_free(list);
    mw_free(value);
    return encoded && result == MW_OK;
}

mw_node *mw_create(void) {
    embedded *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    self->node.state.call_game = run_game_function;
    self->node.state.game = self;
    if (mw_node_open(&self->node)) return &self->node;
    mw_destroy(&self->node);
    return NULL;
}

void mw_destroy(mw_node *node) {
    embedded *self = (embedded *)node;
    if (!self) return;
    mw_node_close(node);
    mw_buf_free(&self->error);
    mw_free(self->events);
    free(self->functions.items);
    free(self);
}

const char *mw_error(const mw_node *node) {
    const embedded *self = (const embedded *)node;
    if (!self) return "the node is NULL";
    return self->error.failed ? "not enough memory" : self->error.size ? (const char *)self->error.data : "";
}

mw_result mw_serve(mw_node *node, mw_value *options, mw_value **info) {
    return call(node, "serve", ACTS, &options, 1, info);
}

mw_result mw_join(mw_node *node, mw_value *options, mw_value **info) {
    return call(node, "join", ACTS, &options, 1, info);
}

mw_result mw_pair(mw_node *server, mw_node *client, uint64_t latency_ns) {
    if (!server || !client) return MW_MALFORMED;
    const mw_state *near = &server->state, *far = &client->state;
    mw_result result = MW_OK;
    if (server->in_game_function || client->in_game_function) result = fail_plainly(server, MW_BUSY);
    else if (!near->tick_hz || !near->hub.is_server || !far->tick_hz || far->hub.is_server || far->hub.links.count ||
             far->hub.last_id)
        result =
            fail(server, MW_FAILED, mw_bytes_of("this takes a server, and a client that has never been connected"));
    else if (!mw_node_pair(server, client, latency_ns)) result = fail_plainly(server, MW_NO_MEMORY);
    return result == MW_OK || client == server ? result : fail(client, result, mw_bytes_of(mw_error(server)));
}

mw_result mw_host(mw_node *server, mw_node *client) {
    mw_result result = mw_pair(server, client, 0);
    if (result != MW_OK) return result;
    return call(server, "host", ACTS, ARGUMENTS(mw_new_bytes(client->state.hub.identity.public, MW_KEY_BYTES)), NULL);
}

mw_value *mw_poll(mw_node *node) {
    embedded *self = (embedded *)node;
    if (!self) return NULL;
    if (self->next_event == mw_count(self->events) && node->state.has_notices) {
        mw_free(self->events);
        self->next_event = 0;
        call(node, "poll", ACTS, NULL, 0, &self->events);
    }
    return self->next_event < mw_count(self->events) ? mw_tree_take(self->events, self->next_event++) : NULL;
}

mw_result mw_stop(mw_node *node, const char *why) {
    return call(node, "stop", ACTS, ARGUMENTS(mw_new_string(why)), NULL);
}

int mw_is_connected(const mw_node *node) {
    return node && mw_hub_busy(&node->state.hub);
}

mw_result mw_request(mw_node *node, const char *name, mw_value *fields, uint64_t *token) {
    return call_for_number(node, "request", ACTS, ARGUMENTS(mw_new_string(name), fields), token);
}

mw_result mw_hold(mw_node *node, const char *name, mw_value *fields, int down, uint64_t *token) {
    return call_for_number(node, "hold", ACTS, ARGUMENTS(mw_new_string(name), fields, mw_new_bool(down)), token);
}

mw_result mw_input(mw_node *node, const char *name, mw_value *fields) {
    return call(node, "input", ACTS, ARGUMENTS(mw_new_string(name), fields), NULL);
}

mw_result mw_say(mw_node *node, const char *line) {
    return call(node, "say", ACTS, ARGUMENTS(mw_new_string(line)), NULL);
}

mw_result mw_entities(mw_node *node, const char *type, mw_value **list) {
    return call(node, "entities", READS, ARGUMENTS(mw_new_string(type)), list);
}

mw_result mw_find(mw_node *node, const char *type, mw_value *key, uint64_t *entity) {
    return call_for_number(node, "find", READS, ARGUMENTS(mw_new_string(type), key), entity);
}

mw_result mw_read(mw_node *node, uint64_t entity, const char *field, mw_value **value) {
    return call(node, "read", READS, ARGUMENTS(mw_new_int((int64_t)entity), mw_new_string(field)), value);
}

mw_result mw_watch(mw_node *node, const char *type) {
    return call(node, "watch", ACTS, ARGUMENTS(mw_new_string(type)), NULL);
}

mw_result mw_players(mw_node *node, mw_value **list) {
    return call(node, "players", READS, NULL, 0, list);
}

mw_result mw_bind(mw_node *node, uint64_t entity, int64_t local_id) {
    return call(node, "bind", READS, ARGUMENTS(mw_new_int((int64_t)entity), mw_new_int(local_id)), NULL);
}

mw_result mw_unbind(mw_node *node, uint64_t entity) {
    return call(node, "bind", READS, ARGUMENTS(mw_new_int((int64_t)entity)), NULL);
}

mw_result mw_bound(mw_node *node, const char *type, int64_t local_id, uint64_t *entity) {
    return call_for_number(node, "bound", READS, ARGUMENTS(mw_new_string(type), mw_new_int(local_id)), entity);
}

mw_result mw_local_id(mw_node *node, uint64_t entity, int64_t *local_id) {
    return call_for_number(node, "local_id", READS, ARGUMENTS(mw_new_int((int64_t)entity)), (uint64_t *)local_id);
}

mw_result mw_screen(mw_node *node, mw_value **screen) {
    return call(node, "screen", ACTS, NULL, 0, screen);
}

mw_result mw_act(mw_node *node, int64_t slot, int64_t action, mw_value *first, mw_value *second) {
    return call(node, "act", ACTS, ARGUMENTS(mw_new_int(slot), mw_new_int(action), first, second), NULL);
}

/* The entry gives each name a number of its own, counted from 0. */
mw_result mw_register(mw_node *node, const char *name, mw_game_fn function, void *user) {
    embedded *self = (embedded *)node;
    if (!self) return MW_MALFORMED;
    if (!MW_RESERVE(self->functions, self->functions.count + 1)) return fail_plainly(node, MW_NO_MEMORY);
    uint64_t number;
    mw_result result =
        call_for_number(node, "register", ACTS, ARGUMENTS(mw_new_string(name), mw_new_bool(!!function)), &number);
    if (result != MW_OK) return result;
    self->functions.items[number] = (game_function){function, user};
    self->functions.count += number == self->functions.count;
    return MW_OK;
}

mw_result mw_emit(mw_node *node, const char *name, mw_value *value) {
    return call(node, "emit", ACTS, ARGUMENTS(mw_new_string(name), value), NULL);
}

mw_result mw_reload(mw_node *node, const char *mod) {
    return call(node, "reload", ACTS, ARGUMENTS(mw_new_string(mod)), NULL);
}

mw_result mw_ctl(mw_node *node, const char *line, mw_value **answer) {
    return call(node, "ctl", ACTS, ARGUMENTS(mw_new_string(line)), answer);
}
