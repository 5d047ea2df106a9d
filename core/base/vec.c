#include "base/vec.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/upkeep.h"

bool mw_vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    if (wanted > SIZE_MAX / 2 / item_size) return false;
    size_t grown = *capacity ? *capacity : 8;
    while (grown < wanted) grown *= 2;

    uint8_t *block;
    memcpy(&block, items, sizeof block);
    bool is_large = grown * item_size >= MW_UPKEEP_MIN_BYTES;
    if (is_large) mw_upkeep_begin();
    block = realloc(block, grown * item_size);
    if (block) memset(block + *capacity * item_size, 0, (grown - *capacity) * item_size);
    if (is_large) mw_upkeep_end();
    if (!block) return false;
    memcpy(items, &block, sizeof block);
    *capacity = grown;
    return true;
}

void mw_vec_shift(void *items, size_t *count, size_t n, size_t item_size) {
    if (n == 0) return;
    *count -= n;
    memmove(items, (uint8_t *)items + n * item_size, *count * item_size);
}
