/* A slab allocator, which keeps one owner's small blocks side by side in pages of their own. Under malloc they would be
 * scattered over the holes of a large world's heap, and making, walking or closing a VM would miss the cache at every
 * object. A zeroed mw_slabs is empty. */
#pragma once

#include <stddef.h>

#define MW_SLAB_STEP_BYTES 16
#define MW_SLAB_KINDS 32

typedef struct mw_slab mw_slab;

typedef struct {
    mw_slab *open[MW_SLAB_KINDS]; /* for each size, the pages that have room */
    mw_slab *idle;                /* those that hold nothing */
    size_t idle_count;
} mw_slabs;

/* Larger blocks are malloc's. A test that watches each block sets this to 0, before any is made. */
extern size_t mw_slab_most_bytes;

/* Like malloc and free. `size` is not 0. */
void *mw_slabs_take(mw_slabs *slabs, size_t size);
/* Like mw_slabs_take, but returns NULL unless a page has room already. */
void *mw_slabs_take_open(mw_slabs *slabs, size_t size);
void mw_slabs_give_back(mw_slabs *slabs, void *block, size_t size);
/* Like realloc, for blocks that came from here with that `old_size`. A `size` of 0 frees. */
void *mw_slabs_resize(mw_slabs *slabs, void *block, size_t old_size, size_t size);
/* All its blocks must have been given back. */
void mw_slabs_free(mw_slabs *slabs);
