/* Plain values: any Lua data that has no function in it, as a tag byte and a body.
 *
 *   nil, false, true   no body
 *   int, float         an int; an f64
 *   string             a blob
 *   table              a uint n; n values for the keys 1..n; key and value pairs; a nil
 *   entity, player     a uint id
 *   vector             as a table; in Lua it gets the arithmetic of script/vector.h
 */
#pragma once

#include "wire/bytes.h"

typedef enum {
    MW_TAG_NIL,
    MW_TAG_FALSE,
    MW_TAG_TRUE,
    MW_TAG_INT,
    MW_TAG_FLOAT,
    MW_TAG_STRING,
    MW_TAG_TABLE,
    MW_TAG_ENTITY,
    MW_TAG_PLAYER,
    MW_TAG_VECTOR,
} mw_tag;

#define MW_LAST_TAG MW_TAG_VECTOR

static inline bool mw_tag_is_table(mw_tag tag) {
    return tag == MW_TAG_TABLE || tag == MW_TAG_VECTOR;
}

/* A reference that was met while checking a value. */
typedef struct {
    mw_tag tag; /* MW_TAG_ENTITY or MW_TAG_PLAYER */
    uint64_t id;
    uint32_t table; /* the entity type that the schema asks for; 0 for any */
    bool optional;
} mw_ref;

typedef struct {
    void (*visit)(void *context, mw_ref ref);
    void *context;
} mw_ref_visitor;

/* Reads past one value, failing the reader unless it is well formed. `visitor` may be NULL. */
void mw_value_check(mw_reader *reader, const mw_ref_visitor *visitor);
/* Like mw_value_check, and returns the value's bytes. */
mw_bytes mw_value_read(mw_reader *reader);

void mw_value_write_int(mw_buf *buf, int64_t value);
void mw_value_write_float(mw_buf *buf, double value);
void mw_value_write_string(mw_buf *buf, mw_bytes value);
