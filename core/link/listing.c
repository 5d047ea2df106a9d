#include "link/listing.h"

#include <sodium.h>

#include "base/limits.h"
#include "link/out_of_band.h"

void mw_listing_set(mw_listing *listing, mw_bytes content) {
    mw_buf_clear(&listing->content);
    if (content.size >= MW_ROOM_BYTES && content.size <= MW_MAX_LISTING_BYTES) mw_write_raw(&listing->content, content);
    listing->edition++;
}

static bool is_within_rate(mw_listing *listing, uint64_t subscriber, uint64_t now_ns) {
    mw_bucket *own = &listing->by_subscriber[subscriber * 0x9E3779B97F4A7C15U >> 56];
    return mw_bucket_take(own, 1, now_ns, MW_QUERIES_PER_S_PER_ADDRESS, MW_QUERIES_PER_S_PER_ADDRESS) &&
           mw_bucket_take(&listing->all, 1, now_ns, MW_QUERIES_PER_S, MW_QUERIES_PER_S);
}

size_t mw_listing_answer(mw_listing *listing, mw_bytes query, uint64_t subscriber, uint64_t now_ns,
                         uint8_t page[MW_MAX_PAGE_BYTES], mw_ignored *why) {
    const mw_query *asked = (const mw_query *)query.data;
    *why = MW_IGNORED_JUNK;
    if (query.size < sizeof *asked) return 0;
    *why = MW_IGNORED_STRAY;
    const mw_buf *content = &listing->content;
    if (!content->size) return 0;
    if (!sodium_is_zero(asked->room, MW_ROOM_BYTES) && memcmp(asked->room, content->data, MW_ROOM_BYTES) != 0) return 0;
    *why = MW_IGNORED_FLOOD;
    if (!is_within_rate(listing, subscriber, now_ns)) return 0;

    mw_page *head = (mw_page *)page;
    size_t offset = mw_load_big_endian_16(asked->offset);
    size_t size = (query.size < MW_MAX_PAGE_BYTES ? query.size : MW_MAX_PAGE_BYTES) - sizeof *head;
    if (offset > content->size) offset = content->size;
    if (size > content->size - offset) size = content->size - offset;
    head->header = asked->header;
    head->header.kind = MW_OOB_PAGE;
    mw_store_big_endian(head->offset, sizeof head->offset, offset);
    mw_store_big_endian(head->size, sizeof head->size, content->size);
    mw_store_big_endian(head->edition, sizeof head->edition, listing->edition);
    memcpy(head + 1, content->data + offset, size);
    return sizeof *head + size;
}
