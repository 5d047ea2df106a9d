/* A mod's kept tables as bytes, for a standby. Unlike a plain value (wire/value.h), they may share tables, hold cycles,
 * and nest to any depth.
 *
 * The tables are numbered from 1, the root, in the order in which they are first met. Each is written in turn, as key
 * and value pairs and then a nil. Those are plain values, except that a table or vector is its tag and its number,
 * and that anything which is not data is MW_TAG_CODE alone. */
#pragma once

#include <lua.h>

#include "wire/value.h"

#define MW_TAG_CODE (MW_LAST_TAG + 1)

/* The registry's key for the table that a generation has offered to its successor. */
extern const char mw_kept_key;

/* Stands for anything that is not data. */
int mw_kept_placeholder(lua_State *L);

/* Appends what the VM has offered, and raises nothing. It stops once `out` has more than `most` bytes. A failure shows
 * in `out`. [-0, +0] */
void mw_kept_encode(lua_State *L, size_t most, mw_buf *out);
/* Pushes the root, and returns whether any placeholder was met. Raises if the bytes are malformed. [-0, +1] */
bool mw_kept_decode(lua_State *L, mw_bytes bytes);
