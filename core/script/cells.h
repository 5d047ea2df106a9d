/* Gives a Lua value to a field of an entity that is being loaded or migrated. Unlike an assignment, this reaches hidden
 * fields, and lets a required reference be missing, since its entity may be gone. */
#pragma once

#include "script/typed.h"

/* Encodes the value at `index` for a table's field, into the scratch buffer. Raises if it does not fit, with a message
 * that starts with `preamble`. [-0, +0] */
mw_bytes mw_encode_cell(lua_State *L, int index, const mw_table *table, uint32_t field, const char *preamble);
/* Whether the entity may have this value for the field. Only a parent can be refused, for a cycle or for its depth. */
bool mw_cell_is_allowed(const mw_world *world, const mw_entity *entity, uint32_t field, mw_bytes value);

#define MW_PARENT_REFUSED "its parents form a cycle"

/* The most bytes that the field holds. As a plain value, a hidden field's is larger than it was with its type. */
static inline size_t mw_cell_limit(const mw_field *field) {
    return field->hidden ? MW_MAX_COPY_BYTES : MW_MAX_VALUE_BYTES;
}

/* What an entity's cell holds when the field has its default. A setting's is empty, so that it follows a new one. */
static inline mw_bytes mw_default_cell(const mw_table *table, uint32_t field) {
    return table->use == MW_SETTINGS ? MW_NO_BYTES : mw_cell_bytes(&table->layout->fields[field].initial);
}
