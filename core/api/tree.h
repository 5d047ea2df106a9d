/* The inside of an mw_value, and its encoding as a plain value. */
#pragma once

#include "base/vec.h"
#include "moonwire.h"
#include "wire/value.h"

typedef MW_VEC(mw_value *) mw_values;

struct mw_value {
    mw_value_type type;
    mw_result failure; /* in it, or in any part of it */
    int depth;         /* how many levels of tables it has */
    union {
        int64_t integer; /* also a boolean or an id */
        double number;
        size_t size; /* of `text` */
        struct {
            mw_values items, entries; /* entries are keys and values in turn */
        };
    };
    char text[];
};

/* Appends nothing if it returns a failure. */
mw_result mw_tree_encode(const mw_value *value, mw_buf *out);
/* A list of the values in sound bytes, which may hold nils. Check its `failure`. */
mw_value *mw_tree_decode(mw_bytes bytes);
/* Likewise for one value. Empty bytes give nil. */
mw_value *mw_tree_decode_one(mw_bytes bytes);
/* The value that stands for one that there was no memory for. */
mw_value *mw_tree_lost(void);
/* mw_put for a key that the table does not have yet. It sets no limit on depth, as what the node holds has its own. */
void mw_tree_put(mw_value *table, const char *key, mw_value *value);
/* Likewise for mw_append. */
mw_value *mw_tree_append(mw_value *list, mw_value *value);
/* Takes an item out of a list, and leaves a nil. */
mw_value *mw_tree_take(mw_value *list, size_t index);
