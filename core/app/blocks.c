/* ENet makes and frees three small blocks for each packet. Under malloc they would wander through the holes of a large
 * world's heap, and each would miss the cache. ENet's allocator is the whole process's, so only the program sets it. */
#include <enet/enet.h>
#include <stddef.h>

#include "app/app.h"
#include "base/slabs.h"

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
    enet_initialize_with_callbacks(ENET_VERSION, &(ENetCallbacks){.malloc = take, .free = give_back});
}
