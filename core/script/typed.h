/* Values of a schema's type (wire/type.h) to and from Lua. What plain.h says of errors holds here too. */
#pragma once

#include "script/plain.h"

/* With `clamp`, a number that is out of range takes the nearest limit instead of raising. [-0, +0] */
void mw_encode_typed(const mw_encoder *encoder, int index, const mw_type *type, bool clamp, const mw_path *path);
/* Encodes a field's `value` plus the stack from `first` up: one number, one for each axis, or a vector, which is
 * replaced on the stack by its axes. */
void mw_encode_sum(const mw_encoder *encoder, mw_bytes value, int first, const mw_field *field, const mw_path *path);
/* Raises for a key of the table at `index` that is not a field of `record`. [-0, +0] */
void mw_encode_check_keys(const mw_encoder *encoder, int index, const mw_type *record, const mw_path *path);
/* Raises if the value at `index`, or a part of it, is of a kind that the type never holds. `mw.none` stands for nil.
 * Ranges and lengths are not checked, and what it writes to the encoder is of no use. [-0, +0] */
void mw_check_kind(const mw_encoder *encoder, int index, const mw_type *type, const mw_path *path);

/* [-0, +1] */
void mw_decode_typed(mw_decoder *decoder, const mw_type *type);
/* Pushes the value that `bytes` encodes. [-0, +1] */
void mw_push_typed(lua_State *L, const mw_type *type, mw_bytes bytes, bool freeze);
/* Pushes `; did you mean "x"?` for the type's field that is most like `name`, or an empty string. [-0, +1] */
const char *mw_push_hint(lua_State *L, const char *name, const mw_type *type);
