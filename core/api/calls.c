/* The functions of moonwire.h that act on a node. Most call their namesake in lua/moonwire/node/game.lua. */
#include "api/game.h"
#include "api/reconnect.h"
#include "api/tree.h"

mw_result mw_serve(mw_node *node, mw_value *options, mw_value **info) {
    if (node && !node->core->script.sides[MW_SERVER]) {
        mw_free(options);
        if (info) *info = NULL;
        return mw_fail(node, MW_FAILED, "this is the client-only library; link libmoonwire to serve");
    }
    return mw_game_call(node, "serve", MW_ACTS, &options, 1, info);
}

mw_result mw_join(mw_node *node, mw_value *options, mw_value **info) {
    bool reconnects = mw_to_bool(mw_get(options, "reconnect"));
    mw_result result = mw_game_call(node, "join", MW_ACTS, &options, 1, info);
    if (result == MW_OK) node->reconnects = reconnects;
    return result;
}

mw_result mw_pair(mw_node *server, mw_node *client, uint64_t latency_ns) {
    if (!server || !client) return MW_MALFORMED;
    const mw_state *host = &server->core->state, *guest = &client->core->state;
    mw_result result = MW_OK;
    if (server->in_game_function || client->in_game_function) result = mw_fail_plainly(server, MW_BUSY);
    else if (!host->time.tick_hz || !host->hub.is_server || !guest->time.tick_hz || guest->hub.is_server ||
             guest->hub.links.count || guest->hub.last_id)
        result = mw_fail(server, MW_FAILED, "this takes a server, and a client that has never been connected");
    else if (!mw_node_pair(server, client, latency_ns)) result = mw_fail_plainly(server, MW_NO_MEMORY);
    return result == MW_OK || client == server ? result : mw_fail(client, result, "%s", mw_error(server));
}

mw_result mw_host(mw_node *server, mw_node *client) {
    mw_result result = mw_pair(server, client, 0);
    if (result != MW_OK) return result;
    return mw_game_call(server, "host", MW_ACTS,
                        MW_ARGUMENTS(mw_new_bytes(client->core->state.hub.identity.public, MW_KEY_BYTES)), NULL);
}

uint64_t mw_update(mw_node *node, uint64_t now_ns) {
    if (!node || node->in_game_function) return MW_IDLE_NS;
    uint64_t wait_ns = mw_core_update(node->core, now_ns);
    return node->reconnects ? mw_sooner(wait_ns, mw_reconnect_update(node, now_ns)) : wait_ns;
}

int mw_is_connected(const mw_node *node) {
    return node && (node->is_reconnecting || node->retired || mw_hub_busy(&node->core->state.hub));
}

double mw_now(const mw_node *node) {
    return node ? node->core->state.time.game_s : 0;
}

mw_value *mw_poll(mw_node *node) {
    if (!node || node->in_game_function) return NULL;
    if (node->next_event == mw_count(node->events) && node->core->state.has_notices) {
        mw_free(node->events);
        node->next_event = 0;
        mw_game_call(node, "poll", MW_ACTS, NULL, 0, &node->events);
    }
    return node->next_event < mw_count(node->events) ? mw_tree_take(node->events, node->next_event++) : NULL;
}

mw_result mw_stop(mw_node *node, const char *why) {
    return mw_game_call(node, "stop", MW_ACTS, MW_ARGUMENTS(mw_new_string(why)), NULL);
}

mw_result mw_request(mw_node *node, const char *name, mw_value *fields, uint64_t *token) {
    return mw_game_call_for_number(node, "request", MW_ACTS, MW_ARGUMENTS(mw_new_string(name), fields), token);
}

mw_result mw_hold(mw_node *node, const char *name, mw_value *fields, int down, uint64_t *token) {
    return mw_game_call_for_number(node, "hold", MW_ACTS, MW_ARGUMENTS(mw_new_string(name), fields, mw_new_bool(down)),
                                   token);
}

mw_result mw_input(mw_node *node, const char *name, mw_value *fields) {
    return mw_game_call(node, "input", MW_ACTS, MW_ARGUMENTS(mw_new_string(name), fields), NULL);
}

mw_result mw_inputs_due(mw_node *node, const char *name, uint64_t *count) {
    return mw_game_call_for_number(node, "inputs_due", MW_ACTS, MW_ARGUMENTS(mw_new_string(name)), count);
}

mw_result mw_say(mw_node *node, const char *line) {
    return mw_game_call(node, "say", MW_ACTS, MW_ARGUMENTS(mw_new_string(line)), NULL);
}

mw_result mw_watch(mw_node *node, const char *type) {
    return mw_game_call(node, "watch", MW_ACTS, MW_ARGUMENTS(mw_new_string(type)), NULL);
}

mw_result mw_unwatch(mw_node *node, const char *type) {
    return mw_game_call(node, "unwatch", MW_ACTS, MW_ARGUMENTS(mw_new_string(type)), NULL);
}

mw_result mw_players(mw_node *node, mw_value **list) {
    return mw_game_call(node, "players", MW_READS, NULL, 0, list);
}

mw_result mw_bind(mw_node *node, uint64_t entity, int64_t local_id) {
    return mw_game_call(node, "bind", MW_READS, MW_ARGUMENTS(mw_new_int((int64_t)entity), mw_new_int(local_id)), NULL);
}

mw_result mw_unbind(mw_node *node, uint64_t entity) {
    return mw_game_call(node, "bind", MW_READS, MW_ARGUMENTS(mw_new_int((int64_t)entity)), NULL);
}

mw_result mw_mute(mw_node *node, uint64_t player, int muted) {
    return mw_game_call(node, "mute", MW_ACTS, MW_ARGUMENTS(mw_new_int((int64_t)player), mw_new_bool(muted)), NULL);
}

mw_result mw_screen(mw_node *node, mw_value **screen) {
    return mw_game_call(node, "screen", MW_ACTS, NULL, 0, screen);
}

mw_result mw_act(mw_node *node, int64_t slot, int64_t action, mw_value *first, mw_value *second) {
    return mw_game_call(node, "act", MW_ACTS, MW_ARGUMENTS(mw_new_int(slot), mw_new_int(action), first, second), NULL);
}

mw_result mw_submit(mw_node *node, int64_t slot, int64_t action, const char *text) {
    return mw_game_call(node, "submit", MW_ACTS,
                        MW_ARGUMENTS(mw_new_int(slot), mw_new_int(action), mw_new_string(text)), NULL);
}

mw_result mw_key(mw_node *node, const char *key, int down) {
    return mw_game_call(node, "key", MW_ACTS, MW_ARGUMENTS(mw_new_string(key), mw_new_bool(down)), NULL);
}

mw_result mw_pointer(mw_node *node, int64_t slot, const char *title, double x, double y, int pressed) {
    return mw_game_call(
        node, "pointer", MW_ACTS,
        MW_ARGUMENTS(mw_new_int(slot), mw_new_string(title), mw_new_float(x), mw_new_float(y), mw_new_bool(pressed)),
        NULL);
}

/* game.lua gives each name a number of its own, counted from 0. */
mw_result mw_register(mw_node *node, const char *name, mw_game_fn function, void *user) {
    if (!node) return MW_MALFORMED;
    if (!MW_RESERVE(node->functions, node->functions.count + 1)) return mw_fail_plainly(node, MW_NO_MEMORY);
    uint64_t number;
    mw_result result = mw_game_call_for_number(node, "register", MW_ACTS,
                                               MW_ARGUMENTS(mw_new_string(name), mw_new_bool(!!function)), &number);
    if (result != MW_OK) return result;
    node->functions.items[number] = (mw_game_function){function, user};
    node->functions.count += number == node->functions.count;
    return MW_OK;
}

mw_result mw_emit(mw_node *node, const char *name, mw_value *value) {
    return mw_game_call(node, "emit", MW_ACTS, MW_ARGUMENTS(mw_new_string(name), value), NULL);
}

mw_result mw_reload(mw_node *node, const char *mod) {
    return mw_game_call(node, "reload", MW_ACTS, MW_ARGUMENTS(mw_new_string(mod)), NULL);
}

mw_result mw_ctl(mw_node *node, const char *line, mw_value **answer) {
    return mw_game_call(node, "ctl", MW_ACTS, MW_ARGUMENTS(mw_new_string(line)), answer);
}
