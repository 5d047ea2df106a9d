#ifndef MW_BASE_PREFETCH_H
#define MW_BASE_PREFETCH_H

#include <stddef.h>
#include <stdint.h>

/* Asks for memory that is about to be read. It need not be valid any more. `size` is not 0.
 * A load that misses the cache takes as long as some fifteen that were asked for together. */
static inline void mw_prefetch(const void *start, size_t size) {
#pragma GCC unroll 8
    for (size_t at = 0; at < size; at += 64) __builtin_prefetch((const char *)start + at);
    __builtin_prefetch((const char *)start + size - 1);
    __asm__ volatile(""); /* or GCC takes a function that only prefetches for one that does nothing */
}

/* For what lies this far past `start`, which may be outside its array. */
static inline void mw_prefetch_past(const void *start, size_t distance) {
    __builtin_prefetch((const void *)((uintptr_t)start + distance)); /* NOLINT(performance-no-int-to-ptr) */
}

#endif
