/* Moves a large heap to huge pages, so that the processor spends less time on translating addresses. Only a range that
 * lies wholly inside the heap gets one, so this adds little memory. On a kernel without them it changes nothing.
 *
 * Moving a range copies it. A burst of work, such as a migration, can double the heap with blocks that are free again a
 * moment later, so no more is moved than is still in use once the heap has had its size for a while. */
#include <linux/mman.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "app/app.h"
#include "base/limits.h"
#include "os/clock.h"

#define HUGE_BYTES (2 * MW_MIB)
#define LARGE_HEAP_BYTES (8 * MW_MIB)
#define MAPPED_FROM_BYTES (32 * MW_MIB)
#define LOOK_EVERY_NS 500000000

static char *start;
static size_t moved_bytes, wanted_bytes; /* from the start */
static size_t seen_bytes, weighed_bytes; /* the heap's size at the last look, and when its use was last counted */
static uint64_t next_look_ns;

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

void mw_huge_pages_start(void) {
    start = sbrk(0);
    moved_bytes = HUGE_BYTES - (uintptr_t)start % HUGE_BYTES;
    mallopt(M_MMAP_THRESHOLD, MAPPED_FROM_BYTES); /* so that large arrays lie in the heap too */
}

/* Counting what is in use walks the free lists, so it is done only for a size that is new. */
static void look(size_t heap_bytes) {
    size_t lasting_bytes = least(heap_bytes, seen_bytes);
    seen_bytes = heap_bytes;
    if (lasting_bytes < moved_bytes + HUGE_BYTES || lasting_bytes == weighed_bytes) return;
    weighed_bytes = lasting_bytes;
    wanted_bytes = least(lasting_bytes, mallinfo2().uordblks);
}

void mw_huge_pages_step(void) {
    size_t heap_bytes = start ? (size_t)((char *)sbrk(0) - start) : 0;
    if (heap_bytes < LARGE_HEAP_BYTES) return;
    uint64_t now_ns = mw_monotonic_ns();
    if (now_ns >= next_look_ns) {
        next_look_ns = now_ns + LOOK_EVERY_NS;
        look(heap_bytes);
    }
    if (moved_bytes + HUGE_BYTES > least(wanted_bytes, heap_bytes)) return;
    (void)madvise(start + moved_bytes, HUGE_BYTES, MADV_COLLAPSE);
    moved_bytes += HUGE_BYTES;
}
