#ifndef MW_BASE_PREFETCH_H
#define MW_BASE_PREFETCH_H

#include <stddef.h>
#include <stdint.h>

#define MW_LINE_BYTES ((size_t)64) /* of the processor's cache */
#define MW_IN_WHOLE_LINES(size) (((size) + MW_LINE_BYTES - 1) / MW_LINE_BYTES * MW_LINE_BYTES)

/* Asks for memory that is about to be read, from the start of a line. It need not be valid any more.
 * A load that misses the cache takes as long as some fifteen that were asked for together. */
static inline void mw_prefetch_lines(const void *start, size_t size) {
#pragma GCC unroll 8
    for (size_t at = 0; at < size; at += MW_LINE_BYTES) __builtin_prefetch((const char *)start + at);
    __asm__ volatile(""); /* or GCC takes a function that only prefetches for one that does nothing */
}

/* From anywhere. `size` is not 0. */
static inline void mw_prefetch(const void *start, size_t size) {
    mw_prefetch_lines(start, size);
    __builtin_prefetch((const char *)start + size - 1);
}

/* For what lies this far past `start`, which may be outside its array. */
static inline void mw_prefetch_past(const void *start, size_t distance) {
    __builtin_prefetch((const void *)((uintptr_t)start + distance)); /* NOLINT(performance-no-int-to-ptr) */
    __asm__ volatile("");
}

#endif
