#include "api/node.h"

#include <stdlib.h>

#include "api/tree.h"
#include "link/memory.h"
#include "script/calls.h"
#include "vm/budget.h"

static bool run_game_function(void *context, size_t number, mw_bytes arguments, mw_buf *out) {
    mw_node *node = context;
    mw_game_function found = node->functions.items[number];
    mw_value *list = mw_tree_decode(arguments), *value = NULL;
    mw_result result = found.function ? list->failure : MW_FAILED; /* a candidate may not know that it was removed */
    node->in_game_function = true;
    if (result == MW_OK) result = found.function(found.user, list, &value);
    node->in_game_function = false;
    mw_buf_clear(out);
    bool encoded = mw_tree_encode(value, out) == MW_OK;
    mw_free(list);
    mw_free(value);
    return encoded && result == MW_OK;
}

mw_core *mw_node_new_core(mw_node *node) {
    mw_core *core = mw_core_create((mw_embedder){run_game_function, node});
    if (core && node->core) core->script.runtime.budget.has_watchdog = node->core->script.runtime.budget.has_watchdog;
    return core;
}

mw_node *mw_create(void) {
    mw_node *node = calloc(1, sizeof *node);
    if (node && (node->core = mw_node_new_core(node))) return node;
    free(node);
    return NULL;
}

void mw_destroy(mw_node *node) {
    if (!node) return;
    mw_core_destroy(node->candidate);
    mw_core_destroy(node->retired);
    mw_core_destroy(node->core);
    mw_buf_free(&node->error);
    mw_free(node->events);
    free(node->functions.items);
    free(node);
}

mw_result mw_node_call(mw_node *node, const char *entry, mw_bytes arguments, mw_buf *out) {
    mw_reader reader = mw_reader_of(arguments);
    while (reader.left) mw_value_check(&reader, NULL);
    if (reader.failed) return MW_MALFORMED;

    uint64_t started_ns = mw_monotonic_ns();
    if (!node->in_game_function) node->core->state.world.commits.dependency = 0;
    mw_error_code failure = mw_script_call(node->core->script.instances[MW_TRUSTED], entry, arguments, out);
    mw_result result = out->failed || failure == MW_ERROR_MEMORY ? MW_NO_MEMORY : failure ? MW_FAILED : MW_OK;
    if (!node->in_game_function) {
        mw_script_settle(&node->core->script);
        node->core->state.timing.busy_ns += mw_monotonic_ns() - started_ns;
    }
    return result;
}

bool mw_node_pair(mw_node *server, mw_node *client, uint64_t latency_ns) {
    mw_link *ends[2];
    if (!mw_memory_link_pair(ends, latency_ns, MW_PROTOCOL_CODE)) return false;
    bool first = mw_hub_add_link(&server->core->state.hub, ends[0], NULL);
    return mw_hub_add_link(&client->core->state.hub, ends[1], NULL) && first;
}

void mw_use_watchdog(mw_node *node) {
    if (node) node->core->script.runtime.budget.has_watchdog = true;
}

void mw_interrupt(mw_node *node) {
    if (node) mw_budget_poll(&node->core->script.runtime.budget);
}
