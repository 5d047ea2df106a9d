/* How entities and players appear in a VM, and the read-only tables that entity fields read as.
 *
 * A handle is a userdata that reaches its subject only by id, so it can never dangle. A VM has one
 * handle for each id at a time, which lets handles be compared and used as table keys.
 * Stack effects are written [-popped, +pushed]. */
#ifndef MW_SCRIPT_HANDLE_H
#define MW_SCRIPT_HANDLE_H

#include "script/errors.h"
#include "world/world.h"

typedef struct {
    uint64_t magic;
    uint64_t id;
    mw_bookmark mark;
    uint16_t table; /* the entity's, once it was found */
    uint8_t tag;    /* MW_TAG_ENTITY or MW_TAG_PLAYER */
} mw_handle;

/* Prepares a state for the functions below. [-0, +0] */
void mw_handles_open(lua_State *L);
/* The metatable that all handles of this kind share. [-0, +1] */
void mw_handle_push_metatable(lua_State *L, mw_tag tag);
/* [-0, +1] */
void mw_handle_push(lua_State *L, mw_tag tag, uint64_t id);
/* The handle at `index`, or NULL if it is something else. */
mw_handle *mw_handle_test(lua_State *L, int index);
/* The handle at `index`, and its id. They raise unless it is one of this kind. */
mw_handle *mw_handle_require(lua_State *L, int index, mw_tag tag);
uint64_t mw_handle_check(lua_State *L, int index, mw_tag tag);
/* lua_typename, but it knows handles. */
const char *mw_type_name(lua_State *L, int index);

/* Replaces the table on top with a read-only view of it. [-1, +1] */
void mw_freeze(lua_State *L);
/* Pushes the table behind the view at `index`, or else the value itself. [-0, +1] */
void mw_thaw(lua_State *L, int index);

mw_bytes mw_check_bytes(lua_State *L, int index);
void mw_push_bytes(lua_State *L, mw_bytes bytes);

#endif
