/* Moonwire: a scriptable multiplayer network core.
 *
 * A node is one server or one client. The library has no loop, thread, signal handler or mutable
 * global: its host calls mw_update, and may run many nodes. A node, and any two joined by mw_pair,
 * must be used by one thread at a time. */
#ifndef MOONWIRE_H
#define MOONWIRE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MW_VERSION "0.1.0"

typedef struct mw_node mw_node;

typedef enum {
    MW_OK = 0,
    MW_NO_MEMORY = 1,
    MW_MALFORMED = 2, /* the arguments are not encoded plain values */
    MW_FAILED = 3,    /* the call refused or raised; the result is the text that says why */
} mw_result;

/* A node with no role yet, or NULL if memory ran out. */
mw_node *mw_create(void);

/* Frees a node, dropping its connections without a goodbye. NULL is ignored. */
void mw_destroy(mw_node *node);

/* Makes one of the calls that docs/architecture.md lists, such as "serve", "join" and "ctl".
 * Arguments and results are sequences of plain values, in the encoding that the same page gives.
 * `*result` belongs to the node, and is valid until the next mw_call on it. */
mw_result mw_call(mw_node *node, const char *name, const void *args, size_t args_size, const void **result,
                  size_t *result_size);

/* Connects a client to a server in memory, with this delay each way. Both must have their roles, and
 * be updated with the same clock. */
mw_result mw_pair(mw_node *server, mw_node *client, uint64_t latency_ns);

/* Reads what has arrived, runs the ticks that are due and sends what they produced. Never blocks.
 * `now_ns` is from any monotonic clock. Returns how long the host may wait before the next call. */
uint64_t mw_update(mw_node *node, uint64_t now_ns);

/* Whether the call "notices" would return any. Asking this way runs no Lua. */
int mw_has_notices(const mw_node *node);

/* Promises to call mw_interrupt every few milliseconds while a call into the node is running. Scripts then run at
 * full speed. Without that promise a hook enforces their time budget, at about a third of the speed. */
void mw_use_watchdog(mw_node *node);

/* Stops a script that is over its time budget. Safe in a signal handler on the thread that is running the node. */
void mw_interrupt(mw_node *node);

#ifdef __cplusplus
}
#endif

#endif
