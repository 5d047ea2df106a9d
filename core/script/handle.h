/* How entities and players appear in a VM.
 *
 * A handle is a userdata that finds its subject by id, so it can never dangle. A VM has one handle for each id at a
 * time, which lets scripts compare handles and use them as table keys. */
#pragma once

#include "vm/errors.h"
#include "world/world.h"

typedef struct {
    uint64_t id;
    mw_lookup_cache cache;
    uint32_t magic; /* tells it from other userdata faster than its metatable could */
    mw_tag tag;     /* MW_TAG_ENTITY or MW_TAG_PLAYER */
} mw_handle;

/* Prepares a state for the functions below. [-0, +0] */
void mw_handles_open(lua_State *L);
/* Pushes the metatable that all handles of this kind share. [-0, +1] */
void mw_handle_push_metatable(lua_State *L, mw_tag tag);
/* [-0, +1] */
void mw_handle_push(lua_State *L, mw_tag tag, uint64_t id);
/* Returns the handle at `index`, or NULL if that is something else. */
const mw_handle *mw_handle_test(lua_State *L, int index);
/* Returns the id of the handle at `index`, and raises unless it is one of this kind. */
uint64_t mw_handle_check(lua_State *L, int index, mw_tag tag);
/* Like luaL_typename, but it knows "entity", "player", "phrase", "mw.none" and "mw.json.null". */
const char *mw_type_name(lua_State *L, int index);
