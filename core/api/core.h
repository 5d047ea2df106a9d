/* One server, or one client's visit to a server: its state, its scripts, its two possible sides, and the update that
 * drives them. */
#pragma once

#include "base/ticker.h"
#include "moonwire.h"
#include "script/script.h"

/* The longest that an update asks its caller to wait. */
#define MW_IDLE_NS (50 * MW_NS_PER_MS)

typedef struct {
    mw_state state;
    mw_script script;
    mw_ticker ticker;
    uint64_t disk_poll_ns; /* the wait before the next look at the writer; it doubles until the next tick */
    uint64_t first_update_ns;
    bool updated;
} mw_core;

/* Returns NULL if memory runs out. */
mw_core *mw_core_create(mw_embedder embedder);
/* NULL is ignored. */
void mw_core_destroy(mw_core *core);
/* As mw_update. */
uint64_t mw_core_update(mw_core *core, uint64_t now_ns);
