/* The names of absent players, which a server reads from its table `accounts` when it needs one. The latest are cached,
 * since one that is sent to a client is often about to be sent to many. */
#pragma once

#include "base/limits.h"
#include "store/db.h"

#define MW_CACHED_NAMES 256

typedef struct {
    uint32_t id; /* 0 for none */
    char text[MW_MAX_NAME_BYTES + 1];
} mw_cached_name;

/* Zero it, then set `db`. */
typedef struct {
    mw_db *db;
    mw_cached_name cache[MW_CACHED_NAMES];
} mw_names;

/* An mw_find_name_fn, whose context is the mw_names. An account whose row is damaged is called "#" and its id. */
const char *mw_names_find(void *context, uint32_t id);
/* Caches a name, in place of any that the account had. Call it whenever a player joins. */
const char *mw_names_put(mw_names *names, uint32_t id, const char *name);
