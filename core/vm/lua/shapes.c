#define LUA_CORE
#include "../shapes.h"

#include <lgc.h>
#include <lmem.h>
#include <ltable.h>

_Static_assert(!(LUAI_READ_ONLY & (maskflags | BITRAS)), "Lua now has a use for this bit");

void lua_setreadonly(lua_State *L, int index) {
    ((Table *)lua_topointer(L, index))->flags |= LUAI_READ_ONLY;
}

/* A node finds the next of its chain by an offset, so a copy of all the nodes is a sound table. It needs no barrier,
 * since it is new. */
void lua_fillshape(lua_State *L, int shape, int count) {
    const Table *model = lua_topointer(L, shape);
    Table *made = luaH_new(L);
    sethvalue2s(L, L->top.p, made);
    L->top.p++; /* so that a collection for want of memory keeps it */
    int size = sizenode(model);
    Node *nodes = luaM_newvector(L, size, Node);
    StkId values = --L->top.p - count;
    for (int i = 0; i < size; i++) {
        nodes[i] = model->node[i];
        if (isempty(gval(&nodes[i]))) continue;
        const TValue *value = s2v(values + ivalue(gval(&nodes[i])));
        setobj2t(L, gval(&nodes[i]), value);
    }
    made->node = nodes;
    made->lsizenode = model->lsizenode;
    made->lastfree = nodes + (model->lastfree - model->node);
    made->metatable = model->metatable;
    made->flags = model->flags & LUAI_READ_ONLY; /* the other bits cache which metamethods a table lacks */
    sethvalue2s(L, values, made);
    L->top.p = values + 1;
    luaC_checkGC(L);
}

static unsigned count_keys(const Table *table) {
    unsigned count = 0;
    for (unsigned i = 0, size = luaH_realasize(table); i < size; i++) count += !isempty(&table->array[i]);
    for (int i = 0; i < sizenode(table); i++) count += !isempty(gval(&table->node[i]));
    return count;
}

int lua_spreadshape(lua_State *L, int shape, int index, int count) {
    const Table *model = lua_topointer(L, shape);
    Table *table = (Table *)lua_topointer(L, index);
    unsigned found = 0;
    for (int i = 0; i < sizenode(model); i++) {
        const Node *node = &model->node[i];
        if (isempty(gval(node))) continue;
        const TValue *value = luaH_getstr(table, keystrval(node));
        StkId slot = L->top.p + ivalue(gval(node));
        found += !isempty(value);
        if (isempty(value)) setnilvalue(s2v(slot));
        else setobj2s(L, slot, value);
    }
    L->top.p += count;
    return found == count_keys(table);
}

void lua_readshape(lua_State *L, int shape, int index, mw_slot_kind *kinds, double *numbers) {
    const Table *model = lua_topointer(L, shape);
    Table *table = (Table *)lua_topointer(L, index);
    for (int i = 0; i < sizenode(model); i++) {
        const Node *node = &model->node[i];
        if (isempty(gval(node))) continue;
        const TValue *value = luaH_getshortstr(table, keystrval(node));
        lua_Integer slot = ivalue(gval(node));
        kinds[slot] = ttisnumber(value) ? MW_SLOT_NUMBER : isempty(value) ? MW_SLOT_NIL : MW_SLOT_OTHER;
        if (ttisnumber(value)) numbers[slot] = nvalue(value);
    }
}
