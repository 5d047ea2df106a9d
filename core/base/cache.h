/* The processor's cache. Use this only where a benchmark shows a gain of 5% or more. */
#pragma once

#include <stddef.h>

#define MW_LINE_BYTES ((size_t)64)

/* Asks for memory that is about to be read. `size` is not 0. */
static inline void mw_prefetch(const void *start, size_t size) {
#pragma GCC unroll 8
    for (size_t at = 0; at < size; at += MW_LINE_BYTES) __builtin_prefetch((const char *)start + at);
    __builtin_prefetch((const char *)start + size - 1);
    __asm__ volatile(""); /* otherwise GCC takes a function that only prefetches for one that does nothing */
}

/* Asks for the first line of a block, which may be NULL. */
static inline void mw_prefetch_start(const void *block) {
    if (block) mw_prefetch(block, 1);
}

/* Rounds a size up. A block of that size from mw_slabs starts at a line, and so spans as few as it can. */
static inline size_t mw_in_whole_lines(size_t size) {
    return (size + MW_LINE_BYTES - 1) / MW_LINE_BYTES * MW_LINE_BYTES;
}
