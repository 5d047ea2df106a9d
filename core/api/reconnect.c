#include "api/reconnect.h"

#include "api/game.h"
#include "api/tree.h"

#define GOODBYE_NS MW_NS_PER_S

/* These two run a core that is in the background. They point the node at it meanwhile, because its mods can call the
 * game's functions, and those would otherwise read the other core's entities. */
static uint64_t update_aside(mw_node *node, mw_core *core, uint64_t now_ns) {
    mw_core *own = node->core;
    node->core = core;
    uint64_t wait_ns = mw_core_update(core, now_ns);
    node->core = own;
    return wait_ns;
}

static mw_result call_aside(mw_node *node, mw_core *core, const char *name, mw_value *argument, mw_value **out) {
    mw_core *own = node->core;
    node->core = core;
    mw_result result = mw_game_call(node, name, MW_ACTS, &argument, 1, out);
    node->core = own;
    return result;
}

static void retire(mw_node *node, mw_core *core, uint64_t now_ns) {
    if (!core) return;
    call_aside(node, core, "stop", NULL, NULL);
    mw_core_destroy(node->retired);
    node->retired = core;
    node->retired_until_ns = now_ns + GOODBYE_NS;
}

/* Adds the core's last events to those that the game has yet to poll. */
static void keep_last_events(mw_node *node) {
    mw_value *last, *all = mw_new_table();
    mw_game_call(node, "poll", MW_ACTS, NULL, 0, &last);
    while (node->next_event < mw_count(node->events))
        mw_tree_append(all, mw_tree_take(node->events, node->next_event++));
    for (size_t i = 0; i < mw_count(last); i++) mw_tree_append(all, mw_tree_take(last, i));
    mw_free(last);
    mw_free(node->events);
    node->events = all;
    node->next_event = 0;
}

static void promote(mw_node *node, uint64_t now_ns) {
    mw_value *legacy;
    if (mw_game_call(node, "retire", MW_ACTS, NULL, 0, &legacy) != MW_OK) return; /* it is ordered again */
    keep_last_events(node);
    mw_core *old = node->core;
    node->core = node->candidate;
    node->candidate = NULL;
    node->is_reconnecting = false;
    retire(node, old, now_ns);
    mw_game_call(node, "promote", MW_ACTS, &legacy, 1, NULL);
}

/* Returns NULL. If the candidate cannot start, it returns what "candidate_news" would for a closed connection. */
static mw_value *start_candidate(mw_node *node, mw_value *order) {
    node->candidate = mw_node_new_core(node);
    if (!node->candidate) mw_fail_plainly(node, MW_NO_MEMORY);
    else if (call_aside(node, node->candidate, "start_candidate", mw_copy(order), NULL) == MW_OK) return NULL;
    mw_value *closed = mw_put(mw_new_table(), "type", mw_new_string("closed"));
    mw_put(mw_put(closed, "reason", mw_new_string("unreachable")), "text", mw_new_string(mw_error(node)));
    return mw_put(mw_new_table(), "closed", closed);
}

/* Takes the candidate's news, and returns more if a new candidate could not start. */
static mw_value *follow_order(mw_node *node, mw_value *news, uint64_t now_ns) {
    mw_value *order;
    if (mw_game_call(node, "reconnect_order", MW_ACTS, &news, 1, &order) != MW_OK) return NULL;
    node->is_reconnecting = mw_to_bool(mw_get(order, "is_busy"));
    if (mw_to_bool(mw_get(order, "drop"))) {
        retire(node, node->candidate, now_ns);
        node->candidate = NULL;
    }
    if (mw_to_bool(mw_get(order, "promote"))) promote(node, now_ns);
    news = mw_get(order, "start") ? start_candidate(node, order) : NULL;
    mw_free(order);
    return news;
}

uint64_t mw_reconnect_update(mw_node *node, uint64_t now_ns) {
    uint64_t wait_ns = node->retired ? update_aside(node, node->retired, now_ns) : MW_IDLE_NS;
    if (node->retired && (!mw_hub_busy(&node->retired->state.hub) || now_ns >= node->retired_until_ns)) {
        mw_core_destroy(node->retired);
        node->retired = NULL;
    }
    mw_value *news = NULL;
    if (node->candidate) {
        wait_ns = mw_sooner(wait_ns, update_aside(node, node->candidate, now_ns));
        call_aside(node, node->candidate, "candidate_news", NULL, &news);
    }
    do news = follow_order(node, news, now_ns);
    while (news);
    return wait_ns;
}
