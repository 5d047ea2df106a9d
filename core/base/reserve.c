#include "base/reserve.h"

#include "os/pages.h"

static size_t kind_of(size_t size) {
    size_t kind = 0;
    while ((size_t)16 << kind < size) kind++;
    return kind;
}

bool mw_reserve_open(mw_reserve *reserve) {
    reserve->start = mw_pages_map(MW_RESERVE_BYTES);
    return reserve->start != NULL;
}

void mw_reserve_close(mw_reserve *reserve) {
    mw_pages_unmap(reserve->start, MW_RESERVE_BYTES);
}

void *mw_reserve_take(mw_reserve *reserve, size_t size) {
    size_t kind = kind_of(size), bytes = (size_t)16 << kind;
    void *block = reserve->free[kind];
    if (block) {
        reserve->free[kind] = *(void **)block;
        return block;
    }
    if (bytes > MW_RESERVE_BYTES - reserve->used) return NULL;
    reserve->used += bytes;
    return reserve->start + reserve->used - bytes;
}

void mw_reserve_give_back(mw_reserve *reserve, void *block, size_t size) {
    *(void **)block = reserve->free[kind_of(size)];
    reserve->free[kind_of(size)] = block;
}
