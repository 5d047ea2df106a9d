/* Plain values (wire/value.h) to and from Lua, and what that shares with typed.h.
 *
 * Encoding reads tables raw, so it runs no Lua. It raises an error that gives the path to whatever does not fit.
 * Decoding expects bytes that were encoded here, or that have passed mw_value_check or mw_type_check. */
#pragma once

#include "script/handle.h"
#include "script/script.h"

/* Where in a value the encoder is: a chain on the C stack, which is read only to word an error. */
typedef struct mw_path {
    const struct mw_path *up;
    const char *name;  /* a field or the root; or */
    int key;           /* the stack index of a table key; or */
    lua_Integer index; /* a place in a list */
    const void *table; /* the table at this place, to find cycles */
} mw_path;

/* The path "Type.field". It lasts until the end of the block. */
#define MW_FIELD_PATH(table, field) ((mw_path){.up = &(mw_path){.name = (table)->layout->name}, .name = (field)->name})

typedef struct {
    lua_State *L;
    mw_buf *out;
    size_t limit;         /* on out->size */
    mw_state *state;      /* checks entity types; NULL for a copy that stays in the node */
    bool lenient;         /* restoring a row: a required reference may be missing, as its entity may be gone */
    bool finite;          /* a schema's floats must be, as in what a client sends */
    const char *preamble; /* what its errors start with, or NULL */
} mw_encoder;

typedef struct {
    lua_State *L;
    mw_reader in;
    const mw_state *state; /* needed for typed values */
    bool freeze;           /* tables come out read-only */
    /* If this is set, a reference to an entity for which it returns false reads nil. */
    bool (*is_visible)(const void *viewer, const mw_entity *entity);
    const void *viewer;
    bool keeps_references; /* one to an entity or a player that does not exist reads as a handle, and not as nil */
} mw_decoder;

/* An encoder for one field or message, which writes to the script's emptied scratch buffer. */
mw_encoder mw_scratch_encoder(lua_State *L);
_Noreturn void mw_encode_fail(const mw_encoder *encoder, const mw_path *path, const char *format, ...);
/* Raises if the output is over its limit or ran out of memory. */
void mw_encode_check_size(const mw_encoder *encoder, const mw_path *path);
/* Raises if the table at the end of this path contains itself, or lies too deep. */
void mw_encode_check_nesting(const mw_encoder *encoder, const mw_path *here);

/* [-0, +0] */
void mw_encode_plain(const mw_encoder *encoder, int index, const mw_path *path);
/* Encodes the stack from `first` up, as the arguments or results of a call. [-0, +0] */
void mw_encode_stack(lua_State *L, int first, const char *what, mw_buf *out);

/* [-0, +1] */
void mw_decode_plain(mw_decoder *decoder);
/* Pushes every value in `bytes`, and returns how many there are. */
int mw_decode_stack(lua_State *L, mw_bytes bytes);
