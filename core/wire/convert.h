/* Turns a value of a schema's type (type.h) into a plain one (value.h), which can be read without the schema. */
#pragma once

#include "wire/type.h"

/* Says which references to keep. The others become nil, except in a list, which cannot hold nil. */
typedef struct {
    bool (*keeps)(const void *context, mw_ref ref);
    const void *context;
} mw_ref_filter;

/* Reads one value, which must fit the type, and appends it to `out`. Without a filter, every reference is kept. */
void mw_convert_to_plain(const mw_type *type, mw_reader *in, const mw_ref_filter *filter, mw_buf *out);
