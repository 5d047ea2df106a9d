/* ENet makes and frees three small blocks for each packet. Under malloc they would be scattered through a large world's
 * heap and miss the cache, which costs 7% of a tick with 2,000 players. So they come from slabs of their own.
 * ENet has one allocator for the whole process and this one has no lock, so only the program sets it. */
#include "app/app.h"
#include "base/slabs.h"
#include "link/enet_platform.h"

typedef struct {
    size_t size;
    _Alignas(MW_SLAB_STEP_BYTES) unsigned char data[];
} block;

static mw_slabs slabs;

static void *take(size_t size) {
    block *made = mw_slabs_take(&slabs, sizeof *made + size);
    if (!made) return NULL;
    made->size = sizeof *made + size;
    return made->data;
}

static void give_back(void *data) {
    if (!data) return;
    block *old = (block *)data - 1;
    mw_slabs_give_back(&slabs, old, old->size);
}

void mw_blocks_start(void) {
    mw_enet_allocator = (struct mw_enet_allocator){take, give_back};
}
