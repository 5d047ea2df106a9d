#include "os/pages.h"

#include <sys/mman.h>

void *mw_pages_map(size_t size) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

void mw_pages_unmap(void *start, size_t size) {
    if (start) munmap(start, size);
}
