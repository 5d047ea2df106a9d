/* What every C unit test includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "wire/bytes.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define BYTES(literal) ((mw_bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

/* SplitMix64, so that a property test does the same on every machine. */
static inline uint64_t next_random(uint64_t *seed) {
    uint64_t z = *seed += 0x9E3779B97F4A7C15ULL;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9ULL;
    z = (z ^ z >> 27) * 0x94D049BB133111EBULL;
    return z ^ z >> 31;
}

/* From 0 to `bound` - 1. */
static inline size_t random_below(uint64_t *seed, size_t bound) {
    return (size_t)(next_random(seed) % bound);
}
