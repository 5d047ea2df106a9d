/* The recent samples of one entity's `stream` fields. A server numbers them; a client only knows their slots. */
#pragma once

#include "wire/sample.h"

typedef struct {
    uint32_t start, size;
} mw_span;

typedef struct {
    mw_cell samples[MW_SAMPLE_HISTORY]; /* by version, modulo their number */

    /* The rest is the server's. */
    uint32_t version;
    const mw_type *layout;            /* of the latest sample */
    uint64_t time_us;                 /* when that was taken */
    uint64_t unpublished;             /* fields that changed since */
    bool listed;                      /* it is queued until those fields are due for a sample */
    uint64_t items_tick;              /* when `items` were encoded */
    mw_span items[MW_SAMPLE_HISTORY]; /* the latest sample as a packet's item, by the age of its base */
} mw_stream;

static inline mw_bytes mw_stream_sample(const mw_stream *stream, uint32_t version) {
    return mw_cell_bytes(&stream->samples[version % MW_SAMPLE_HISTORY]);
}

/* False means out of memory. */
static inline bool mw_stream_keep(mw_stream *stream, uint32_t version, mw_bytes sample) {
    mw_cell *slot = &stream->samples[version % MW_SAMPLE_HISTORY], cell;
    if (!mw_cell_init(&cell, sample)) return false;
    mw_cell_free(slot);
    *slot = cell;
    return true;
}
