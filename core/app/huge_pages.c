/* Moves a large heap to huge pages, so that the processor spends less time on translating addresses. Only a range that
 * lies wholly inside the heap gets one, so this adds little memory. On a kernel without them it changes nothing. */
#include <linux/mman.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "app/app.h"
#include "base/limits.h"

#define HUGE_BYTES (2 * MW_MIB)
#define LARGE_HEAP_BYTES (8 * MW_MIB)
#define MAPPED_FROM_BYTES (32 * MW_MIB)

static char *start, *done;

void mw_huge_pages_start(void) {
    start = sbrk(0);
    done = start + (HUGE_BYTES - (uintptr_t)start % HUGE_BYTES);
    mallopt(M_MMAP_THRESHOLD, MAPPED_FROM_BYTES); /* so that large arrays lie in the heap too */
}

void mw_huge_pages_step(void) {
    char *end = sbrk(0);
    if (!start || (size_t)(end - start) < LARGE_HEAP_BYTES || end - done < (ptrdiff_t)HUGE_BYTES) return;
    (void)madvise(done, HUGE_BYTES, MADV_COLLAPSE);
    done += HUGE_BYTES;
}
