/* Turns a value of a schema's type (type.h) into a plain one (value.h), which can be read without the schema, and back.
 */
#pragma once

#include "wire/type.h"

/* Says which references to keep. The others become nil, except in a list, which cannot hold nil. */
typedef struct {
    bool (*keeps)(const void *context, mw_ref ref);
    const void *context;
} mw_ref_filter;

/* Reads one value, which must fit the type, and appends it to `out`. Without a filter, every reference is kept. */
void mw_convert_to_plain(const mw_type *type, mw_reader *in, const mw_ref_filter *filter, mw_buf *out);

/* Reads one plain value, which must be well formed, and appends it as a value of the type. It succeeds only if that
 * changes nothing: no number is rounded or clamped, no field of a record is dropped or takes its default, and the
 * filter, if there is one, keeps every reference. A required reference may be nil. After false, `out` holds rubbish. */
bool mw_convert_from_plain(const mw_type *type, mw_reader *in, const mw_ref_filter *filter, mw_buf *out);
