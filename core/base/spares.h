/* Small blocks that were freed, kept by size for the next allocation. A collector frees thousands at once,
 * which is far more than malloc's own caches hold. A zeroed one is empty. */
#ifndef MW_BASE_SPARES_H
#define MW_BASE_SPARES_H

#include <stddef.h>

#define MW_SPARE_KINDS 16

typedef struct {
    void *first[MW_SPARE_KINDS]; /* each block starts with a pointer to the next */
    size_t bytes;
} mw_spares;

/* Like realloc, for blocks that came from here. A `size` of 0 frees. */
void *mw_spares_resize(mw_spares *spares, void *block, size_t old_size, size_t size);
void mw_spares_free(mw_spares *spares);

#endif
