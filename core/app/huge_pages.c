/* Moves a large heap to huge pages, so that the processor spends less time on translating addresses. On a kernel
 * without them that changes nothing.
 *
 * A burst of work, such as a migration, can double the heap with blocks that are free again a moment later, and moving
 * those would copy them and keep them in memory. So new heap is left alone for a moment, the free pages of one that has
 * grown much go back to the system, and only a range that is still mostly in memory is moved. */
#include <linux/mman.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "app/app.h"
#include "base/limits.h"
#include "os/clock.h"

#define HUGE_BYTES (2 * MW_MIB)
#define SMALLEST_PAGE_BYTES (4 * MW_KIB)
#define LARGE_HEAP_BYTES (8 * MW_MIB)
#define MAPPED_FROM_BYTES (32 * MW_MIB)

#define LOOK_EVERY_NS 500000000
#define LOOKS_PER_SWEEP 60 /* a range that was passed over may have filled since */

/* Trimming walks all free blocks, so it waits until the heap has grown by this much, and by a quarter. */
#define TRIM_AFTER_BYTES (16 * MW_MIB)

static char *start; /* of the heap's first whole range */

static struct {
    uint64_t count, next_ns;
    size_t seen_bytes;    /* the heap's size at the last look */
    size_t lasting_bytes; /* what it had at both of the last two */
    size_t trimmed_bytes; /* the least that it has had since the last trim */
} looks;

static size_t swept_bytes;

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

void mw_huge_pages_start(void) {
    start = sbrk(0);
    start += HUGE_BYTES - (uintptr_t)start % HUGE_BYTES;
    mallopt(M_MMAP_THRESHOLD, MAPPED_FROM_BYTES); /* so that large arrays lie in the heap too */
}

static void look(size_t heap_bytes) {
    looks.lasting_bytes = least(heap_bytes, looks.seen_bytes);
    looks.seen_bytes = heap_bytes;
    looks.trimmed_bytes = least(looks.trimmed_bytes, heap_bytes);
    if (++looks.count % LOOKS_PER_SWEEP == 0) swept_bytes = 0;
    if (looks.lasting_bytes < looks.trimmed_bytes + looks.trimmed_bytes / 4 + TRIM_AFTER_BYTES) return;
    malloc_trim(0);
    looks.trimmed_bytes = looks.lasting_bytes;
}

static bool is_mostly_resident(char *range) {
    unsigned char pages[HUGE_BYTES / SMALLEST_PAGE_BYTES];
    size_t count = HUGE_BYTES / (size_t)sysconf(_SC_PAGESIZE), resident = 0;
    if (mincore(range, HUGE_BYTES, pages) != 0) return false; /* the heap has shrunk */
    for (size_t i = 0; i < count; i++) resident += pages[i] & 1;
    return resident >= count * 3 / 4;
}

void mw_huge_pages_step(void) {
    char *end = sbrk(0);
    if (!start || end - start < (ptrdiff_t)LARGE_HEAP_BYTES) return;
    uint64_t now_ns = mw_monotonic_ns();
    if (now_ns >= looks.next_ns) {
        looks.next_ns = now_ns + LOOK_EVERY_NS;
        look((size_t)(end - start));
    }
    if (swept_bytes + HUGE_BYTES > looks.lasting_bytes) return;
    if (is_mostly_resident(start + swept_bytes)) (void)madvise(start + swept_bytes, HUGE_BYTES, MADV_COLLAPSE);
    swept_bytes += HUGE_BYTES;
}
