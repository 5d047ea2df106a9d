#include "base/slabs.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/cache.h"

#define PAGE_BYTES 4096
#define CHUNK_PAGES 16
#define KEPT_PAGES 64 /* a collector frees many at once, which are soon needed again */

#ifdef MW_SANITIZED
size_t mw_slab_most_bytes = 0;
#else
size_t mw_slab_most_bytes = (size_t)MW_SLAB_KINDS * MW_SLAB_STEP_BYTES;
#endif

/* One allocation from malloc. Its pages follow, each at a multiple of its size, so a block's address gives its page. */
typedef struct {
    size_t idle_count;
} chunk;

struct mw_slab {
    mw_slab *next, **place; /* in its list; `place` points at this page */
    chunk *home;
    void *freed; /* each such block starts with a pointer to the next */
    uint16_t live, capacity;
    _Alignas(64) uint8_t blocks[];
};

static mw_slab *page_of(void *block) {
    return (mw_slab *)((uint8_t *)block - (uintptr_t)block % PAGE_BYTES);
}

static mw_slab *page_in(chunk *home, size_t index) {
    return page_of((uint8_t *)home + (index + 1) * PAGE_BYTES);
}

static void enlist(mw_slab **list, mw_slab *page) {
    page->next = *list;
    page->place = list;
    if (*list) (*list)->place = &page->next;
    *list = page;
}

static void delist(const mw_slab *page) {
    *page->place = page->next;
    if (page->next) page->next->place = page->place;
}

static bool add_chunk(mw_slabs *slabs) {
    chunk *home = malloc((size_t)(CHUNK_PAGES + 1) * PAGE_BYTES);
    if (!home) return false;
    home->idle_count = CHUNK_PAGES;
    slabs->idle_count += CHUNK_PAGES;
    for (size_t i = CHUNK_PAGES; i-- > 0;) {
        page_in(home, i)->home = home;
        enlist(&slabs->idle, page_in(home, i));
    }
    return true;
}

static void drop_chunk(mw_slabs *slabs, chunk *home) {
    for (size_t i = 0; i < CHUNK_PAGES; i++) delist(page_in(home, i));
    slabs->idle_count -= CHUNK_PAGES;
    free(home);
}

static size_t kind_of(size_t size) {
    return (size - 1) / MW_SLAB_STEP_BYTES;
}

static mw_slab *open_page(mw_slabs *slabs, size_t kind) {
    if (!slabs->idle && !add_chunk(slabs)) return NULL;
    mw_slab *page = slabs->idle;
    delist(page);
    slabs->idle_count--;
    page->home->idle_count--;
    page->freed = NULL;
    page->live = 0;
    page->capacity = (uint16_t)((PAGE_BYTES - sizeof *page) / ((kind + 1) * MW_SLAB_STEP_BYTES));
    enlist(&slabs->open[kind], page);
    return page;
}

static void close_page(mw_slabs *slabs, mw_slab *page) {
    delist(page);
    enlist(&slabs->idle, page);
    slabs->idle_count++;
    if (++page->home->idle_count == CHUNK_PAGES && slabs->idle_count > KEPT_PAGES) drop_chunk(slabs, page->home);
}

/* Takes a full page off its list. The next blocks will come from a page that has been idle, and left the cache. */
__attribute__((noinline)) static void retire(const mw_slabs *slabs, const mw_slab *page) {
    delist(page);
    const mw_slab *next = page->next ? page->next : slabs->idle;
    if (next) mw_prefetch(next, PAGE_BYTES);
}

/* A page with an empty free list has its live blocks at its start, so the next block follows them. */
void *mw_slabs_take_open(mw_slabs *slabs, size_t size) {
    mw_slab *page = size <= mw_slab_most_bytes ? slabs->open[kind_of(size)] : NULL;
    if (!page) return NULL;
    void *block = page->freed;
    if (block) page->freed = *(void **)block;
    else block = page->blocks + page->live * (kind_of(size) + 1) * MW_SLAB_STEP_BYTES;
    mw_prefetch_start(page->freed);
    if (++page->live == page->capacity) retire(slabs, page);
    return block;
}

void *mw_slabs_take(mw_slabs *slabs, size_t size) {
    if (size > mw_slab_most_bytes) return malloc(size);
    return slabs->open[kind_of(size)] || open_page(slabs, kind_of(size)) ? mw_slabs_take_open(slabs, size) : NULL;
}

void mw_slabs_give_back(mw_slabs *slabs, void *block, size_t size) {
    if (size > mw_slab_most_bytes) {
        free(block);
        return;
    }
    mw_slab *page = page_of(block);
    *(void **)block = page->freed;
    page->freed = block;
    if (page->live-- == page->capacity) enlist(&slabs->open[kind_of(size)], page);
    if (!page->live) close_page(slabs, page);
}

void *mw_slabs_resize(mw_slabs *slabs, void *block, size_t old_size, size_t size) {
    if (!block) return size ? mw_slabs_take(slabs, size) : NULL;
    if (size > mw_slab_most_bytes && old_size > mw_slab_most_bytes) return realloc(block, size);
    void *moved = size ? mw_slabs_take(slabs, size) : NULL;
    if (moved) memcpy(moved, block, size < old_size ? size : old_size);
    if (moved || !size) mw_slabs_give_back(slabs, block, old_size);
    return moved;
}

void mw_slabs_free(mw_slabs *slabs) {
    while (slabs->idle) drop_chunk(slabs, slabs->idle->home);
}
