#include "wire/cell.h"

#include <stdlib.h>
#include <string.h>

bool mw_cell_init(mw_cell *cell, mw_bytes bytes) {
    *cell = (mw_cell){0};
    if (bytes.size <= sizeof cell->small.data) {
        cell->small.size = (uint8_t)bytes.size;
        if (bytes.size) memcpy(cell->small.data, bytes.data, bytes.size);
        return true;
    }
    uint8_t *data = malloc(bytes.size);
    if (!data) return false;
    cell->heap.mark = MW_CELL_ON_HEAP;
    cell->heap.size = (uint32_t)bytes.size;
    cell->heap.data = memcpy(data, bytes.data, bytes.size);
    return true;
}

void mw_cell_free(mw_cell *cell) {
    if (cell->small.size == MW_CELL_ON_HEAP) free(cell->heap.data);
    *cell = (mw_cell){0};
}

void mw_cells_empty(mw_cell *cells, size_t count) {
    for (size_t i = 0; i < count; i++) mw_cell_free(&cells[i]);
}

void mw_cells_free(mw_cell *cells, size_t count) {
    if (cells) mw_cells_empty(cells, count);
    free(cells);
}
