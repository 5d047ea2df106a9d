/* A server's listing is what it tells those who ask about it without joining. It starts with the server's key, and the
 * rest is opaque here. */
#pragma once

#include "base/bucket.h"
#include "link/link.h"

#define MW_MAX_LISTING_BYTES 65535
#define MW_MAX_PAGE_BYTES 1200

/* A zeroed one answers nobody. */
typedef struct mw_listing {
    mw_buf content;
    uint32_t edition;
    mw_bucket all, by_subscriber[256]; /* subscribers share buckets, so forged addresses cost no memory */
} mw_listing;

void mw_listing_set(mw_listing *listing, mw_bytes content);

/* Writes the page that a query asks for, and returns its size, which is never above the query's.
 * If it returns 0, `why` is set. `subscriber` is from mw_subscriber. */
size_t mw_listing_answer(mw_listing *listing, mw_bytes query, uint64_t subscriber, uint64_t now_ns,
                         uint8_t page[MW_MAX_PAGE_BYTES], mw_ignored *why);
