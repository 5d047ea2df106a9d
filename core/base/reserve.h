/* Memory that is set aside for when malloc fails. It takes no page until it is used. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/limits.h"

#define MW_RESERVE_KINDS 13 /* 16 bytes to 64 KiB, doubling */
#define MW_RESERVE_BLOCK_BYTES ((size_t)16 << (MW_RESERVE_KINDS - 1))

typedef struct {
    uint8_t *start;
    size_t used;
    void *free[MW_RESERVE_KINDS]; /* each block starts with a pointer to the next */
} mw_reserve;

/* For a zeroed one. False means out of memory. */
bool mw_reserve_open(mw_reserve *reserve);
void mw_reserve_close(mw_reserve *reserve);

/* `size` is from 1 to MW_RESERVE_BLOCK_BYTES. NULL once it is spent. */
void *mw_reserve_take(mw_reserve *reserve, size_t size);
void mw_reserve_give_back(mw_reserve *reserve, void *block, size_t size);

static inline bool mw_reserve_owns(const mw_reserve *reserve, const void *block) {
    return (uintptr_t)block - (uintptr_t)reserve->start < reserve->used;
}
