#include "os/pages.h"

#include <windows.h>

void *mw_pages_map(size_t size) {
    return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void mw_pages_unmap(void *start, size_t size) {
    (void)size;
    if (start) VirtualFree(start, 0, MEM_RELEASE);
}
