/* Between Lua values and their encodings (wire/value.h, wire/type.h).
 * Encoding reads tables raw, so it runs no Lua, and raises with the path to what does not fit.
 * Decoding expects bytes that were encoded here or have passed mw_value_check or mw_type_check. */
#ifndef MW_SCRIPT_CODEC_H
#define MW_SCRIPT_CODEC_H

#include "script/handle.h"
#include "script/script.h"

/* Where in a value the encoder is: a chain on the C stack, read only when something is wrong. */
typedef struct mw_path {
    const struct mw_path *up;
    const char *name;  /* a field or the root; or */
    int key;           /* the stack index of a table key; or */
    lua_Integer index; /* a place in a list */
    const void *table; /* the table at this place, to find cycles */
} mw_path;

typedef struct {
    lua_State *L;
    mw_buf *out;
    size_t limit;         /* on out->size */
    mw_state *state;      /* checks entity types and announces players; NULL for a copy that stays in the node */
    bool lenient;         /* restoring a row: a required reference may be missing, as its entity may be gone */
    bool finite;          /* a schema's floats must be, as in what a client sends */
    const char *preamble; /* what its errors start with, or NULL */
} mw_encoder;

typedef struct {
    lua_State *L;
    mw_reader in;
    const mw_state *state;    /* needed for typed values */
    bool freeze;              /* tables come out read-only */
    const mw_replica *viewer; /* if set, an entity that they cannot see reads nil */
} mw_decoder;

_Noreturn void mw_encode_fail(const mw_encoder *encoder, const mw_path *path, const char *format, ...);
/* Raises if the output is over its limit or ran out of memory. */
void mw_encode_check_size(const mw_encoder *encoder, const mw_path *path);
void mw_encode_handle(const mw_encoder *encoder, const mw_handle *handle);

/* [-0, +0] */
void mw_encode_plain(const mw_encoder *encoder, int index, const mw_path *path);
/* Encodes the stack from `first` up, as the arguments or results of a call. [-0, +0] */
void mw_encode_stack(lua_State *L, int first, const char *what, mw_buf *out);
/* `clamp` saturates numbers instead of raising. [-0, +0] */
void mw_encode_typed(const mw_encoder *encoder, int index, const mw_type *type, bool clamp, const mw_path *path);
/* Encodes a field's `value` plus the stack from `first` up: one number, or one for each axis. [-0, +0] */
void mw_encode_sum(const mw_encoder *encoder, mw_bytes value, int first, const mw_field *field, const mw_path *path);
/* Raises for a key of the table at `index` that is not a field of `record`. [-0, +0] */
void mw_encode_check_keys(const mw_encoder *encoder, int index, const mw_type *record, const mw_path *path);

/* [-0, +1] */
void mw_decode_plain(mw_decoder *decoder);
/* Pushes every value in `bytes`, and returns how many. */
int mw_decode_stack(lua_State *L, mw_bytes bytes);
/* [-0, +1] */
void mw_decode_typed(mw_decoder *decoder, const mw_type *type);

#endif
