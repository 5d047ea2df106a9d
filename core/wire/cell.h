/* One stored value, kept as its wire encoding: comparing is memcmp and sending is memcpy, so a
 * change is encoded once however many peers see it. Up to 15 bytes need no allocation.
 * A zeroed cell is empty. Assigning a cell moves it: exactly one copy is freed. */
#pragma once

#include "wire/bytes.h"

#define MW_CELL_ON_HEAP 0xFF

typedef union {
    struct {
        uint8_t size; /* or MW_CELL_ON_HEAP */
        uint8_t data[15];
    } small;
    struct {
        uint8_t mark;
        uint32_t size;
        uint8_t *data;
    } heap;
} mw_cell;

/* Fills a cell that holds nothing. False means out of memory, and leaves it empty. */
bool mw_cell_init(mw_cell *cell, mw_bytes bytes);
void mw_cell_free(mw_cell *cell);
void mw_cells_empty(mw_cell *cells, size_t count);
/* Frees `count` cells and the array that holds them, which may be NULL. */
void mw_cells_free(mw_cell *cells, size_t count);

static inline mw_bytes mw_cell_bytes(const mw_cell *cell) {
    if (cell->small.size == MW_CELL_ON_HEAP) return (mw_bytes){cell->heap.data, cell->heap.size};
    return (mw_bytes){cell->small.data, cell->small.size};
}
