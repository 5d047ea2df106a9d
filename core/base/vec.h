/* A growable array of any type. A zeroed one is empty; its owner frees `items`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MW_VEC(type) \
    struct { \
        type *items; \
        size_t count, capacity; \
    }

/* Makes room for `wanted` items, zeroing the new ones. `items` is the address of the array's pointer.
 * False means out of memory, with the array as it was. */
bool mw_vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define MW_RESERVE(vec, wanted) \
    ((wanted) <= (vec).capacity || mw_vec_grow(&(vec).items, &(vec).capacity, (wanted), sizeof *(vec).items))

/* Appends a value; false means out of memory. */
#define MW_PUSH(vec, ...) \
    (MW_RESERVE(vec, (vec).count + 1) ? ((vec).items[(vec).count++] = (__VA_ARGS__), true) : false)

/* Removes the first `n` items, keeping the order of the rest. */
#define MW_SHIFT(vec, n) mw_vec_shift((vec).items, &(vec).count, (n), sizeof *(vec).items)
void mw_vec_shift(void *items, size_t *count, size_t n, size_t item_size);
